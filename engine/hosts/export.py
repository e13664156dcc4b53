"""Writes a prefect.yaml with those of a project's sources and pipelines that a stock worker can run."""

from pathlib import Path
from typing import Any

from ...adapters.project.checkout import Checkout
from ...adapters.project.sealed_files import write_sealed
from ...adapters.system.shared_config import read_shared
from ...core.errors import Refusal
from ...core.pipelines.prefect_file import deployments, full_name, prefect_file
from ...sources.files import project_sources
from ..steps.loading import lane_steps, load_definition, project_pipelines


async def export_project(checkout: Checkout, out: Path | None, pool: str, root: str | None) -> dict[str, Any]:
    project = checkout.stored_id(shared=read_shared(checkout.env) is not None)
    if project is None:
        raise Refusal("the journal does not know this project yet", "laneherd up")
    sources: dict[str, float] = {}
    for name, found in project_sources(checkout).items():
        if isinstance(found.read, Refusal):
            raise found.read
        sources[name] = found.read.source.every
    needs = {name: lane_steps(load_definition(checkout, name).definition) for name in project_pipelines(checkout)}
    pipelines = [name for name, steps in needs.items() if not steps]
    if not (sources or pipelines):
        raise Refusal(
            "the project has no source, and no pipeline without lane steps",
            "laneherd source add, or write .laneherd/pipelines/NAME.yaml",
        )
    wanted = deployments(project, checkout.root.name, root or str(checkout.root), pool, sources, pipelines)
    file = (out or checkout.root / "prefect.yaml").absolute()
    return {
        "file": str(file),
        "action": write_sealed(file, prefect_file(wanted), "move it away, or name another with --out FILE"),
        "pool": pool,
        "deployments": [full_name(each) for each in wanted],
        "left_out": [{"name": name, "reason": f"{steps[0]} needs a lane"} for name, steps in needs.items() if steps],
    }
