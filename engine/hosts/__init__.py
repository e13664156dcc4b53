"""Several machines, and stock workers."""
