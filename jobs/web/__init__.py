"""Opens addresses that editors, sources and pages name, and so cannot be trusted."""
