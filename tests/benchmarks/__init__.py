"""Measurements, outside the test suite: python -m tests.benchmarks NAME [--json]"""
