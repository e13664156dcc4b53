"""The Prefect flows, and the interpreter that the lane flow runs."""
