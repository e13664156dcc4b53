"""Fetching, paging and mapping of source recipes."""
