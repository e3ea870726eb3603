"""Rules about jobs that do not depend on who or what moves them."""
