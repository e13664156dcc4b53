"""The local Prefect server, the worker, and which deployments a board gets."""
