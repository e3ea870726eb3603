"""Data as each release stored it. A folder here is never changed once it is on main."""
