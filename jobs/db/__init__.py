"""What the database does besides holding rows: triggers, planner estimates and taking turns."""
