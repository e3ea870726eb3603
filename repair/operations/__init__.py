"""Running an installation: first accounts, the demo, health checks."""
