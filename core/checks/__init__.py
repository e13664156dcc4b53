"""Which commands and rules judge a change."""
