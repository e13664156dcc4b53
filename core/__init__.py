"""Models and decisions, with no I/O and no Prefect."""
