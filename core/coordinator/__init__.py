"""A coordinator's brief, guards and hooks."""
