"""The interpreter of pipelines."""
