"""Runs jobs: leases, plans, attempts, retries and holds."""
