"""GitHub: github.com, Enterprise Cloud with data residency, and Enterprise Server."""
