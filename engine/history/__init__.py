"""Prunes what is over, once it is older than `history.keep`."""
