"""What the database does besides holding rows: triggers, estimates, searches and yielding."""
