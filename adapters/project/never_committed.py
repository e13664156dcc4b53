"""Searches a change for secrets, environment files with values, and very large files."""

import asyncio
from collections.abc import Sequence

from ...core.checks.never_committed import (
    MAX_FILE,
    environment_fault,
    is_a_stock_login,
    is_environment_file,
    secret_fault,
    size_fault,
)
from ...core.checks.rules import RuleResult
from ...core.documents.patterns import matching
from ...core.errors import Problem
from ..git.changes import Changes, Contents, text_of
from ..process.secret_scanner import Secret, may_hold_a_secret, secrets_in

NAME = "never committed"


async def never_committed(changes: Changes, paths: Sequence[str], allowed: Sequence[str]) -> RuleResult:
    """What the base has already is not held against the change, also where it has moved to another file."""
    excused, files = set(matching(paths, allowed)), await changes.contents(paths)
    judged = {path: file for path, file in files.items() if file.after and path not in excused}
    moved = {changes.before[path] for path, file in files.items() if not file.after} - {None}
    large = [
        path
        for path, file in judged.items()
        if file.size > MAX_FILE >= file.size_before and changes.staged.get(path) not in moved
    ]
    faults = [size_fault(path, judged[path].size) for path in large if not await changes.goes_to_lfs(path)]
    for path, file in judged.items():
        if is_environment_file(path) and changes.staged.get(path) not in moved:
            found = (environment_fault(path, text_of(file.before or b""), text_of(each)) for each in file.after)
            faults += [*filter(None, found)][:1]
    if suspects := [(path, content) for path, file in judged.items() for content in _suspect(file)]:
        faults += await asyncio.to_thread(_new_secrets, suspects, files)
    return RuleResult(NAME, sorted(set(faults)))


def with_new_secrets(edits: Sequence[tuple[str, bytes | None, bytes]]) -> list[str]:
    """Of files that are in no commit yet. An edit is a path, with its content before and after."""
    files = {path: Contents(before, (after,), len(before or b""), len(after)) for path, before, after in edits}
    suspects = [(path, content) for path, file in files.items() for content in _suspect(file)]
    return sorted({fault.file for fault in _new_secrets(suspects, files)})


def _suspect(file: Contents) -> list[bytes]:
    known = set((file.before or b"").splitlines())
    contents = (text_of(each).encode() if each.startswith((b"\xff\xfe", b"\xfe\xff")) else each for each in file.after)
    return [each for each in contents if any(may_hold_a_secret(line) for line in set(each.splitlines()) - known)]


def _is_harmless(secret: Secret, content: bytes) -> bool:
    lines = content.split(b"\n", secret.line)[secret.line - 1 : secret.line] if secret.rule.endswith("-uri") else []
    return any(is_a_stock_login(text_of(line)) for line in lines)


def _new_secrets(suspects: Sequence[tuple[str, bytes]], files: dict[str, Contents]) -> list[Problem]:
    found = [
        (path, secret)
        for (path, content), each in zip(suspects, secrets_in(suspects), strict=True)
        for secret in each
        if not _is_harmless(secret, content)
    ]
    earlier = [(path, file.before) for path, file in files.items() if file.before] if found else []
    known = {"".join(secret.value.split()) for each in secrets_in(earlier) for secret in each}
    return [
        secret_fault(path, each.line, each.rule) for path, each in found if "".join(each.value.split()) not in known
    ]
