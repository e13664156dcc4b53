"""The `shared` section of the user's config, which is read before anything else can be."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from platformdirs import user_config_path
from pydantic import BaseModel

from ...core.config.shared_section import Shared, is_postgres
from ...core.documents.yaml_file import read_yaml
from ...core.errors import Refusal
from ...core.pipelines.expressions import secrets_in
from ..project.files import read_text, yaml_file

_KEY = re.compile(r"""^[^#\n]*\bshared["']?\s*:""", re.MULTILINE)
"""A file without it is not parsed, so that a single machine starts whatever is wrong there."""


class _Section(BaseModel):
    """An error elsewhere in the file must not keep the engine from starting."""

    shared: Shared | None = None


@dataclass(frozen=True)
class Credentials:
    prefect_url: str
    prefect_auth: str = field(repr=False)
    journal_url: str = field(repr=False)


def users_folder(env: Mapping[str, str]) -> Path:
    xdg = env.get("XDG_CONFIG_HOME")
    return Path(xdg, "laneherd") if xdg else user_config_path("laneherd")


def read_shared(env: Mapping[str, str]) -> Shared | None:
    file = yaml_file(users_folder(env), "config")
    if not _KEY.search(text := read_text(file, str(file)) or ""):
        return None
    document = read_yaml(text, str(file))
    data: Any = document.data
    is_empty = isinstance(data, dict) and not cast(dict[str, Any], data).get("shared")
    return None if is_empty else document.read(_Section).shared


def credentials(shared: Shared, env: Mapping[str, str]) -> Credentials:
    """From the environment alone: a Secret block could be read only with them."""

    def value(given: str) -> str:
        for name in secrets_in(given):
            if not (given := env.get(name, "").strip()):
                raise Refusal(
                    f"the secret {name} is not set, and the config's shared section names it", f"export {name}"
                )
        return given

    found = Credentials(shared.prefect_url, value(shared.prefect_auth or ""), value(shared.journal_url))
    if not is_postgres(found.journal_url):
        raise Refusal("shared.journal_url is no PostgreSQL URL", "let its secret begin with postgresql://")
    return found
