"""The prefect.yaml from which a stock worker runs a project's sources and pipelines."""

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from ..documents.seals import sealed
from ..errors import Refusal
from ..text import slug, unused

_HEAD = """\
# Written by `laneherd deploy --export`. A worker needs laneherd installed, LANEHERD_JOURNAL_URL in its
# environment, and the project's checkout at `root`.
"""


def deployments(
    project: str, label: str, root: str, pool: str, sources: Mapping[str, float], pipelines: Sequence[str]
) -> list[dict[str, Any]]:
    """`sources` has the seconds between polls. A pipeline gets no schedule, since the engine fires its triggers."""
    if braced := next((text for text in (root, pool, *sources, *pipelines) if "{{" in text), None):
        raise Refusal(f'Prefect would read "{braced}" as a template', "use a name without {{")
    # Two projects on one server may have directories of the same name.
    stem = f"{slug(label) or 'project'}-{project[:4]}"
    found: list[dict[str, Any]] = []
    for kind, names in (("source", sources), ("pipeline", pipelines)):
        taken: list[str] = []
        for name in names:
            taken.append(unused(slug(name) or kind, taken))
            schedules = [{"interval": sources[name]}] if kind == "source" else []
            found.append(
                {
                    "name": f"{stem}.{taken[-1]}",
                    "entrypoint": f"laneherd.deployments.stock.{kind}",
                    "tags": ["laneherd-stock"],
                    "parameters": {"project": project, "root": root, kind: name},
                    "work_pool": {"name": pool},
                    "schedules": schedules,
                }
            )
    return found


def full_name(deployment: Mapping[str, Any]) -> str:
    """As `prefect deployment run` takes it."""
    return f"stock-{deployment['entrypoint'].rpartition('.')[2]}/{deployment['name']}"


def prefect_file(deployments: Sequence[Mapping[str, Any]]) -> str:
    # Without `pull`, Prefect would have the worker change to the directory that was deployed from.
    content = {"pull": [], "deployments": list(deployments)}
    return sealed(_HEAD + yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=120))
