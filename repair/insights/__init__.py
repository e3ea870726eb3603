"""Figures about the pipelines' work, and the jobs behind each."""
