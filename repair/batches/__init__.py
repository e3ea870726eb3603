"""One action on many jobs.

A batch has no rules of its own about what may be done to a job. It calls the single action as its
author, once in a transaction that is rolled back, for the preview, and once for good.
"""
