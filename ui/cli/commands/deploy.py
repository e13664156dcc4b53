"""deploy."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from ..output import show
from .options import Json


def deploy(
    export: Annotated[bool, Option("--export", help="Write the file; `prefect deploy --all` applies it.")] = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Else prefect.yaml in the project's root.")] = None,
    pool: Annotated[str, Option(metavar="NAME", help="A work pool of the type process.")] = "laneherd-stock",
    root: Annotated[
        str | None, Option(metavar="DIR", help="Where the worker has its checkout; else where this one is.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a prefect.yaml, from which a stock Prefect worker runs sources and pipelines."""
    from ..export import export_project, exported_text

    if not export:
        raise BadParameter("it is required; the engine makes its own deployments", param_hint="--export")
    # The engine would take what is in its own pool, and Prefect keeps the other names for itself.
    if pool == "laneherd" or pool.lower().startswith("prefect") or not pool.strip() or set(pool) & set("/%&<>"):
        raise BadParameter(f'a stock worker cannot have the pool "{pool}"', param_hint="--pool")
    if root is not None and not root.startswith(("/", "~")):
        raise BadParameter("it has to begin with / or ~", param_hint="--root")
    exported = export_project(out, pool, root)
    show(exported, exported_text(exported), as_json)
