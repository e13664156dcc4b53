"""Decisions, reminders, reports and chat."""
