"""What no commit may hold, whatever the project: secrets, environment files with values, and very large files."""

import posixpath
import re

from ..errors import Problem
from .packages import is_sample

MAX_FILE = 10_000_000
_ENVIRONMENT = re.compile(r"(?i)\.env(?:[._-].*)?|.+\.env|\.envrc|\.dev\.vars|\.flaskenv")
_ONLY_A_MODEL = re.compile(
    r"(?i)example|sample|template|\btpl\b|\bdist\b|defaults?\b|schema|\.(?:[cm]?[jt]s|py|md|j2)$"
)
_ASSIGNS = re.compile(r"""(?m)^[ \t]*+(?:export[ \t]+)?(?P<name>[\w.-]++)[ \t]*=[ \t]*["']?(?P<value>[^\s"'#]*)""")
_IS_SECRET = re.compile(r"(?i)(?:password|secret|token|key)$")
_LOGIN = re.compile(r"://([^\s:/@]*):([^\s@]+)@([\w.-]+)")
_OWN_HOST = re.compile(r"[\w-]+|127\.0\.0\.1|host\.docker\.internal|(?:.*\.)?(?:example(?:\.\w+)?|localhost|test)")
_WAY_OUT = "If it has to be committed, ask the owner to add it to check.allow"


def is_environment_file(path: str) -> bool:
    name = posixpath.basename(path)
    return bool(_ENVIRONMENT.fullmatch(name)) and not _ONLY_A_MODEL.search(name) and not is_sample(path)


def without_value(line: str) -> str:
    """Of an environment file. A line that assigns nothing may be the rest of a key, or a value in a comment."""
    if found := _ASSIGNS.match(line):
        return f"{found['name']}=***" if line.partition("=")[2].strip() else line
    return "***" if line.strip() else line


def environment_fault(path: str, before: str | None, after: str) -> Problem | None:
    """A file that the base tracks with values is meant to have them, but for the names that it leaves empty."""
    old = {found["name"]: found["value"] for found in _ASSIGNS.finditer(before or "")}
    for found in (found for found in _ASSIGNS.finditer(after) if found["value"]):
        if path.endswith(".envrc"):
            is_refused = _IS_SECRET.search(found["name"]) and "$" not in found["value"] and not old.get(found["name"])
        else:
            is_refused = not old.get(found["name"], any(old.values()))
        if is_refused:
            advice = f"Take them out, or untrack and ignore it; a .env.example can list the names. {_WAY_OUT}"
            line = after.count("\n", 0, found.start()) + 1
            return Problem(path, line, f"is an environment file with values. {advice}")
    return None


def is_a_stock_login(line: str) -> bool:
    """Whether its URLs all lead to a service of the developer's own, such as a container, or have no real password."""
    logins = _LOGIN.findall(line)
    return bool(logins) and all(user == word or _OWN_HOST.fullmatch(host) for user, word, host in logins)


def size_fault(path: str, size: int) -> Problem:
    advice = f"Delete it, or untrack and ignore it. {_WAY_OUT}"
    return Problem(path, 0, f"has {size / 1e6:,.1f} MB, and over {MAX_FILE // 10**6} MB belong in Git LFS. {advice}")


def secret_fault(path: str, line: int, rule: str) -> Problem:
    """It never repeats the secret."""
    advice = f"Take it out: read it from the environment, or have a test generate it. {_WAY_OUT}"
    return Problem(path, line, f"has a secret ({rule}). {advice}")
