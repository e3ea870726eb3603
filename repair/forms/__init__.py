"""Forms turn what a browser sends into the arguments of actions."""
