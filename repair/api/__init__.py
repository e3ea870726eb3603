"""The JSON API. Each route calls the same action as the console and the commands."""
