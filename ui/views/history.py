"""How tasks and phases have moved, from git."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...adapters.git.runner import Git
from ...adapters.project.files import decode, read_text
from ...core.errors import Refusal

MAX_COMMITS = 200
Reader = Callable[[str, str], Mapping[str, str]]
"""From a file's text and path to the state of each thing in it."""


@dataclass(frozen=True)
class HistoryEntry:
    time: float | None
    """None for what is not committed."""
    subject: str
    moves: list[tuple[str, str | None, str | None]]
    """What, from which state, and to which."""


async def history(git: Git, ref: str, paths: Sequence[str], read: Reader) -> list[HistoryEntry]:
    """The newest first, along first parents. A commit that moves nothing is left out."""
    if not await git.text("rev-parse", "--verify", "--quiet", ref, ok=None):
        return []
    fields = await git.names("--literal-pathspecs", "log", "--first-parent", "--diff-merges=first-parent", "--raw",
                             "-z", "--root", "--no-abbrev", "--no-renames", "--relative", "--no-show-signature",
                             f"--max-count={MAX_COMMITS}", "--format=%ct %s", ref, "--", *paths)  # fmt: skip
    commits: list[tuple[float, str, list[tuple[str, str, str]]]] = []
    for field in (rest := iter(fields)):
        if field.lstrip().startswith(":"):
            commits[-1][2].append((next(rest), field.split()[2], field.split()[3]))
        else:
            commits.append((float(field.split()[0]), field.strip().partition(" ")[2], []))
    unsaved = await git.names("--literal-pathspecs", "diff", "--name-only", "--relative", "--no-renames", "-z",
                              "HEAD", "--", *paths)  # fmt: skip
    unsaved += await git.names("--literal-pathspecs", "ls-files", "-z", "--others", "--exclude-standard", "--", *paths)
    wanted = [blob for *_, files in commits for _, *pair in files for blob in pair]
    blobs = await _contents(git, [*wanted, *(f"HEAD:./{path}" for path in unsaved)])

    def states(path: str, content: bytes | Path | None) -> Mapping[str, str]:
        with suppress(Refusal):
            text = read_text(content, path) if isinstance(content, Path) else content and decode(content, path)
            return read(text, path) if text else {}
        return {}

    def moves(path: str, old: bytes | None, new: bytes | Path | None) -> list[tuple[str, str | None, str | None]]:
        before, after = states(path, old), states(path, new)
        return [
            (key, before.get(key), after.get(key)) for key in {**before, **after} if before.get(key) != after.get(key)
        ]

    own = [move for path in unsaved for move in moves(path, blobs.get(f"HEAD:./{path}"), git.cwd / path)]
    entries = [HistoryEntry(None, "Not committed", own)]
    for time, subject, files in commits:
        found = [move for path, old, new in files for move in moves(path, blobs.get(old), blobs.get(new))]
        entries.append(HistoryEntry(time, subject, found))
    return [entry for entry in entries if entry.moves]


async def _contents(git: Git, names: Sequence[str]) -> dict[str, bytes]:
    names = [name for name in dict.fromkeys(names) if "\n" not in name]
    output = (await git.run("cat-file", "--batch", input=b"".join(os.fsencode(f"{n}\n") for n in names))).stdout
    found, at = dict[str, bytes](), 0
    for name in names:
        header = output[at : (at := output.index(b"\n", at) + 1)]
        if not header.endswith(b" missing\n"):
            found[name] = output[at : (at := at + int(header.split()[2]))]
            at += 1
    return found
