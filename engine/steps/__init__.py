"""What a step is, and what it may use."""
