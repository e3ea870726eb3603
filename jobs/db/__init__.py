"""What the database does besides holding rows: triggers, estimates and yielding to writers."""
