"""Profiles, permissions, and reading what agents say."""
