"""Real worker processes, a real broker and a real database, under real faults."""
