"""What no commit may hold, whatever the project: secrets, environment files with values, and very large files."""

import posixpath
import re

from ..errors import Problem
from .packages import is_sample

MAX_FILE = 10_000_000
_ENVIRONMENT = re.compile(r"(?i)\.env(?:[._-].*)?|.+\.env|\.dev\.vars|\.flaskenv")
_ONLY_A_MODEL = re.compile(
    r"(?i)example|sample|template|\btpl\b|\bdist\b|defaults?\b|schema|\.(?:[cm]?[jt]s|py|md|j2)$"
)
_ASSIGNS = re.compile(r"""(?m)^[ \t]*(?:export[ \t]+)?[\w.-]+[ \t]*=[ \t]*(?!(?:""|'')?[ \t]*(?:#|\r?$))""")
_WAY_OUT = "If it has to be committed, ask the owner to add it to check.allow"


def is_environment_file(path: str) -> bool:
    name = posixpath.basename(path)
    return bool(_ENVIRONMENT.fullmatch(name)) and not _ONLY_A_MODEL.search(name) and not is_sample(path)


def environment_fault(path: str, text: str) -> Problem | None:
    if not (found := _ASSIGNS.search(text)):
        return None
    advice = f"Delete it, or untrack and ignore it; a .env.example can list the names. {_WAY_OUT}"
    return Problem(path, text.count("\n", 0, found.start()) + 1, f"is an environment file with values. {advice}")


def size_fault(path: str, size: int) -> Problem:
    advice = f"Delete it, or untrack and ignore it. {_WAY_OUT}"
    return Problem(path, 0, f"has {size / 1e6:,.1f} MB, and over {MAX_FILE // 10**6} MB belong in Git LFS. {advice}")


def secret_fault(path: str, line: int, rule: str) -> Problem:
    """It never repeats the secret."""
    advice = f"Take it out: read it from the environment, or have a test generate it. {_WAY_OUT}"
    return Problem(path, line, f"has a secret ({rule}). {advice}")
