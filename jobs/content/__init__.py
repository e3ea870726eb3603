"""Pure functions on text: Markdown, paths, checks. Nothing here touches the database."""
