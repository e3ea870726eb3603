"""The console. Views read the request, call an action or a presenter, and render."""
