"""Finds credentials in text, with Kingfisher. It is never let check one against its service."""

import json
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from kingfisher import get_binary_path  # pyright: ignore[reportMissingTypeStubs]

from ...core.errors import Refusal
from ...core.text import one_line

TIMEOUT = 600
_OFFLINE = ("--no-validate", "--no-update-check")
# A comment in the file must not excuse it, since an agent can write one.
_ALL_OF_IT = ("--no-ignore", "--no-dedup", "--git-history=none", "--no-extract-archives")
_FINDS_ITS_CACHE = ("HOME", "XDG_CACHE_HOME", "KF_RULE_CACHE_DIR", "TMPDIR")
_FOUND = 200
_LONG_WORD = re.compile(rb"[!-~]{16}")


@dataclass(frozen=True)
class Secret:
    rule: str
    line: int
    value: str = field(repr=False)


def may_hold_a_secret(content: bytes) -> bool:
    """The scanner takes half a second to start, and no key is a short word."""
    return _LONG_WORD.search(content) is not None


def secrets_in(files: Sequence[tuple[str, bytes]]) -> list[list[Secret]]:
    """For each name and content."""
    found: list[list[Secret]] = [[] for _ in files]
    if not any(may_hold_a_secret(content) for _, content in files):
        return found
    with TemporaryDirectory(prefix="laneherd-scan-") as directory:
        # Under their own names it would pass over lock files and whole folders. Some rules go by the ending.
        for number, (name, content) in enumerate(files):
            ending = re.sub(r"[^\w.]", "", PurePosixPath(name).suffix, flags=re.ASCII)[:12]
            Path(directory, f"{number}{ending}").write_bytes(content)
        for each in json.loads(_scan(directory).splitlines()[0])["findings"]:
            finding = each["finding"]
            secret = Secret(each["rule"]["name"], finding["line"], finding["snippet"])
            found[int(Path(finding["path"]).name.partition(".")[0])].append(secret)
    return found


def without_secrets(texts: Sequence[str]) -> list[str]:
    """For words that are about to be published. One that has a secret in an encoding is left out whole."""
    found = secrets_in([("", text.encode(errors="replace")) for text in texts])
    return [
        reduce(lambda rest, secret: rest.replace(secret.value, "***"), secrets, text)
        if all(secret.value in text for secret in secrets)
        else "[left out, since it holds a secret]"
        for text, secrets in zip(texts, found, strict=True)
    ]


def _scan(directory: str) -> bytes:
    env = {name: os.environ[name] for name in _FINDS_ITS_CACHE if name in os.environ}
    argv = [get_binary_path(), "scan", directory, *_OFFLINE, *_ALL_OF_IT, "--quiet", "--format=json"]
    try:
        done = subprocess.run(argv, cwd=directory, env=env, input=b"", capture_output=True, timeout=TIMEOUT)
    except (OSError, subprocess.TimeoutExpired) as error:
        why = type(error).__name__
    else:
        if done.returncode in (0, _FOUND) and done.stdout:
            return done.stdout
        why = one_line(done.stderr.decode(errors="replace")[-300:]) or f"exit code {done.returncode}"
    raise Refusal(f"the scanner for secrets has failed: {why}", "install laneherd again")
