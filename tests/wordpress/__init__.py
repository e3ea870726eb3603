"""Against a real WordPress. Nothing here depends on our own database, so it runs on one."""
