"""The steps that pipelines name in `uses:`. Nothing here imports Prefect."""
