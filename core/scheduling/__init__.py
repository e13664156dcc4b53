"""Work, what it may write and spend, and when it starts."""
