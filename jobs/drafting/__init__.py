"""Asks a model, through any OpenAI-compatible endpoint. Nothing here changes a job."""
