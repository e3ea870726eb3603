"""Presenters put records into the words and shapes that editors read."""
