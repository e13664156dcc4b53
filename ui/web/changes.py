"""What the macro `diff.changes` shows: the files that differ, as a tree, and the lines of the first of them."""

import math
from asyncio import to_thread
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

from pydantic import BaseModel, ConfigDict, Field

from ...adapters.git.patches import ABSENT, ChangedFile, attribute_files, changed_files, whole_patches
from ...adapters.git.runner import Git
from ...adapters.process.masking import UNMISTAKABLE, Mask
from ...adapters.system.home import PAGES
from ...core.checks.never_committed import is_environment_file, without_value
from ...core.errors import Refusal
from ...core.hashes import short_hash
from ...core.merge.generated_files import GeneratedFiles
from ...engine.services import Services
from ...engine.steps.masks import mask_of_all_known
from .code_html import visible
from .diff_rows import Block, Gap, Patch

MAX_FILES = 3000
"""On one page. A link leads to the next."""
FIRST_FILES, FIRST_ROWS, FIRST_COLOURS = 20, 600, 30_000
"""What comes with the page: files, their rows, and the characters that are read to colour them."""
MANY_FILES = 100
"""Beyond it, listing them takes the time that more first files, and their colours, would."""
_REMEMBERED = 16
_DIGITS = 32
"""Of a hash that stands for a file. With few, two could be made to match, and one would be shown for the other."""
_KINDS = {"120000": "symbolic link", "160000": "submodule", "100755": "executable", "100644": "plain file"}

ObjectId = Annotated[str, Field(pattern="^[0-9a-f]{40,64}$")]


class Comparison(BaseModel):
    """Two commits or trees of a project, by their whole ids."""

    model_config = ConfigDict(frozen=True)

    project: str
    old: ObjectId
    new: ObjectId | None = None
    work: int | None = Field(default=None, gt=0, lt=2**31)
    """In place of `new`: the work whose worktree is compared as it is, with what is not committed."""
    base: ObjectId | None = None
    """Whose `.gitattributes` say what is generated, if not `old`'s. No change under review may have written them."""

    def git(self, services: Services) -> Git:
        with services.journal.read() as tx:
            is_known, work = tx.projects.find(id=self.project), tx.works.find(id=self.work or 0)
        if is_known and self.new:
            return services.checkout(self.project).git
        if is_known and work and work.worktree and Path(work.worktree, ".git").exists():
            return services.checkout(self.project).git.at(Path(work.worktree))
        raise Refusal("those files are no longer here", "load the page again")


@dataclass
class FileView:
    change: ChangedFile
    name: str
    key: str
    """Stands for its path in ids and addresses."""
    version: str
    """Differs whenever either side of it does."""
    folded: str | None
    """Why it is closed at first."""
    rows: list[Block | Gap] | None = None
    """None until they are fetched."""
    is_coloured: bool = False
    is_crlf: bool = False

    @property
    def status(self) -> str:
        change = self.change
        if ABSENT in (change.old_mode, change.mode):
            return "new" if change.old_mode == ABSENT else "deleted"
        return "renamed" if change.old_path != change.path else "changed"

    @property
    def old_name(self) -> str:
        return visible(self.change.old_path)

    @property
    def notes(self) -> list[str]:
        old, new = (_KINDS.get(mode) for mode in (self.change.old_mode, self.change.mode))
        if old and new and old != new:
            return [f"{old} → {new}"]
        kind = new or old
        return [] if kind in (None, "plain file") or (old == new == "executable") else [str(kind)]

    @property
    def has_lines(self) -> bool:
        return bool(self.change.added or self.change.removed)

    @property
    def may_be_text(self) -> bool:
        """Whether git calls it binary, and its content has changed. The server decides when the page asks for it."""
        return self.change.is_binary and self.change.old_blob != self.change.blob

    def draw(self, patch: Patch, shown: Sequence[int], stretch: range, *, is_coloured: bool) -> None:
        self.rows, self.is_coloured = patch.rows(shown, stretch, is_coloured=is_coloured), is_coloured
        self.is_crlf = patch.is_crlf


@dataclass(frozen=True)
class Folder:
    name: str
    """With the folders below it, as long as each holds nothing but the next."""
    folders: list["Folder"]
    files: list[FileView]


@dataclass(frozen=True)
class Changes:
    comparison: Comparison
    files: list[FileView]
    """In the tree's order."""
    by_key: dict[str, FileView] = field(repr=False)

    @property
    def added(self) -> int:
        return sum(file.change.added for file in self.files)

    @property
    def removed(self) -> int:
        return sum(file.change.removed for file in self.files)

    @cached_property
    def paths(self) -> dict[str, FileView]:
        return {file.change.path: file for file in self.files}

    @cached_property
    def version(self) -> str:
        return short_hash("".join(file.version for file in self.files), _DIGITS)

    @property
    def source(self) -> str:
        """The address of its files' rows."""
        return f"{PAGES}/diff?{urlencode(self.comparison.model_dump(exclude_none=True))}"

    @property
    def command(self) -> str:
        return " ".join(["git diff", *(each[:12] for each in (self.comparison.old, self.comparison.new) if each)])

    def page(self, number: int) -> tuple[list[FileView], Folder, int, int]:
        """Its files, their tree, its number, and how many pages there are. Beyond the last page, that one."""
        number = min(number, pages := math.ceil(len(self.files) / MAX_FILES) or 1)
        files = self.files[(number - 1) * MAX_FILES : number * MAX_FILES]
        return files, _folder("", files, 0), number, pages


_KNOWN: dict[Comparison, Changes] = {}


async def changes_of(services: Services, comparison: Comparison, *, may_be_stale: bool = False) -> Changes:
    """An open page is drawn again and again, so what cannot have changed is remembered."""
    git, known = comparison.git(services), _KNOWN.get(comparison)
    if known and (comparison.new or may_be_stale):
        return known
    found = sorted(await changed_files(git, comparison.old, comparison.new), key=_tree_order)
    versions = [_version(git, each) for each in found]
    if known and versions == [file.version for file in known.files]:
        return known
    attributes = await attribute_files(git, comparison.base or comparison.old, [each.path for each in found])
    generated, files = GeneratedFiles(attributes), list[FileView]()
    for each, version in zip(found, versions, strict=True):
        # Neither a rename nor the name of a new file may be a way to fold code.
        folded = generated.kind_of(each.old_path) and generated.kind_of(each.path, is_new=each.old_mode == ABSENT)
        files.append(FileView(each, visible(each.path), short_hash(ascii(each.path), _DIGITS), version, folded))
    first = [
        file for file in files[: FIRST_FILES if len(files) <= MANY_FILES else 4] if file.has_lines and not file.folded
    ]
    first = [file for file in first if file.change.added + file.change.removed <= FIRST_ROWS]
    patches = await patches_of(services, comparison, [file.change for file in first])
    await to_thread(_draw_first, first, patches, FIRST_COLOURS if len(files) <= MANY_FILES else 0)
    _KNOWN[comparison] = changes = Changes(comparison, files, {file.key: file for file in files})
    while len(_KNOWN) > _REMEMBERED:
        del _KNOWN[next(iter(_KNOWN))]
    return changes


async def patches_of(
    services: Services, comparison: Comparison, files: Sequence[ChangedFile], *, as_text: bool = False
) -> dict[str, list[str]]:
    """Commits are shown as they are. A worktree has passed no check for secrets yet, so it is shown without them."""
    patches = await whole_patches(comparison.git(services), comparison.old, comparison.new, files, as_text=as_text)
    if comparison.new:
        return patches
    mask = Mask(mask_of_all_known(services).secrets, UNMISTAKABLE)
    return {path: await to_thread(_without_secrets, path, lines, mask) for path, lines in patches.items()}


def _without_secrets(path: str, lines: list[str], mask: Mask) -> list[str]:
    if is_environment_file(path):
        return [line[:1] + without_value(line[1:]) for line in lines]
    if mask.text(whole := "\n".join(lines)) == whole:
        return lines
    return [line[:1] + mask.text(line[1:]) for line in lines]


def _draw_first(files: Sequence[FileView], patches: dict[str, list[str]], colours_left: int) -> None:
    rows_left = FIRST_ROWS
    for file in (file for file in files if file.change.path in patches):
        patch = Patch(file.change.path, patches[file.change.path])
        if (rows_left := rows_left - len(shown := patch.around_changes())) < 0:
            return
        if is_coloured := (cost := patch.cost_of_colours(shown)) <= colours_left:
            colours_left -= cost
        file.draw(patch, shown, range(len(patch.lines)), is_coloured=is_coloured)


def _version(git: Git, file: ChangedFile) -> str:
    new: object = file.blob
    if file.mode != ABSENT and not file.blob.strip("0"):
        with suppress(OSError):
            new = (found := (git.cwd / file.path).lstat()).st_mtime_ns, found.st_size
    return short_hash(ascii((file.old_path, file.path, file.old_mode, file.mode, file.old_blob, new)), _DIGITS)


def _tree_order(file: ChangedFile) -> list[tuple[bool, str, str]]:
    *folders, name = file.path.split("/")
    return [*((False, folder.casefold(), folder) for folder in folders), (True, name.casefold(), name)]


def _folder(name: str, files: Sequence[FileView], depth: int) -> Folder:
    def inner(file: FileView) -> str | None:
        return parts[depth] if len(parts := file.name.split("/")) > depth + 1 else None

    while name and inner(files[0]) and inner(files[0]) == inner(files[-1]):
        name, depth = f"{name}/{inner(files[0])}", depth + 1
    groups = {key: list(group) for key, group in groupby(files, inner)}
    return Folder(name, [_folder(key, each, depth + 1) for key, each in groups.items() if key], groups.get(None, []))
