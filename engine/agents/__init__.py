"""Agents' sessions, turns and jobs."""
