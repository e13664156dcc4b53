"""The `history` section of the user's config, which is read without a project."""

from collections.abc import Mapping

from pydantic import BaseModel

from ...core.config.history_section import History
from ...core.config.model import unknown_keys
from ...core.documents.yaml_file import read_yaml
from ...core.errors import Invalid
from ..project.files import read_text, yaml_file
from .shared_config import users_folder


class _Section(BaseModel):
    history: History | None = None


def read_history(env: Mapping[str, str]) -> History:
    """Refuses a file with an unknown key, which may be this one misspelled."""
    file = yaml_file(users_folder(env), "config")
    document = read_yaml(read_text(file, str(file)) or "", str(file))
    if document.data is None:
        return History()
    if problems := unknown_keys(document):
        raise Invalid(problems)
    return document.read(_Section).history or History()
