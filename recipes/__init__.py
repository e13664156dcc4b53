"""Data only: the built-in pipelines, prompts and the demo's repository."""
