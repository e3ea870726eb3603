"""What a pipeline is, how it is written, and how it becomes steps that can run."""
