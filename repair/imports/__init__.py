"""A file's way in through the console or the API: upload, preview and import."""
