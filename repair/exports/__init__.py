"""What leaves Mendery for other programs: JSON and spreadsheets."""
