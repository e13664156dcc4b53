"""Polling sources."""
