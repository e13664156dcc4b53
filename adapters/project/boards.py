"""Reads a board: its rows from the owner's checkout, and which phases are ticked from the base branch."""

import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Self

from ...core.config.check_section import CheckSettings
from ...core.errors import Invalid, Problem, Refusal
from ...core.hashes import short_hash
from ...core.plans.board import Board, read_board
from ...core.plans.documents import documents_of
from ...core.plans.plan import Plan
from ...core.plans.reading import marks_in, read_plan
from ...core.scheduling.work import PhaseRef, Work
from ..git.fast_forward import EDITS, edits_under
from ..git.merging import merge_plan
from ..git.rewrites import is_byte_for_byte
from ..git.runner import Git
from .backlog_md import backlog_board, former_names, is_backlog, newer_on
from .checkout import Checkout
from .files import decode
from .ignored_plans import refuse_ignored
from .manifests import files_in
from .plan_documents import own_documents

BOARD_PATTERNS = (
    "docs/plans/board-*/board.md",
    "docs/plans/sprint-*/sprint.md",
    "[Bb]oard.md",
    "BOARD.md",
    "[Pp]lan.md",
    "PLAN.md",
)


@dataclass(frozen=True)
class BoardSnapshot:
    board: Board
    tip: str
    tree: str
    """The base branch's tree with `incoming` in it."""
    incoming: Mapping[str, str]
    """The blobs of the files that have yet to reach the base branch, by path."""
    plans: Mapping[str, Plan]
    """As `tree` has them."""
    documents: Mapping[str, Sequence[str]]
    """Those that `tree` has, by each plan that is still being built."""
    own_documents: Mapping[str, str]
    """Those in the checkout, each with its plan."""
    quoted: Mapping[str, Mapping[str, str]]
    """By plan, the text of those of them that only its briefs have."""
    left_behind: Mapping[str, str]
    """Those of them that lanes will not see, each with the reason."""

    @property
    def ticked(self) -> set[PhaseRef]:
        plans = self.plans.items()
        return {PhaseRef(plan=path, number=p.number) for path, plan in plans for p in plan.phases if p.ticked}

    @property
    def incoming_key(self) -> str | None:
        return f"plan:{short_hash(repr(sorted(self.incoming.items())))}" if self.incoming else None

    def digest(self, work: Work) -> str:
        """Changes when one of the work's phases is rewritten, ticked or unticked."""
        plan = self.plans.get(work.plan)
        phases = [phase for number in work.phases if plan and (phase := plan.phase(number))]
        return short_hash(repr([(phase.title, [(task.text, task.done) for task in phase.tasks]) for phase in phases]))


def find_boards(root: Path) -> list[Path]:
    """Where boards and plans usually are, the newest first."""
    found = next(filter(None, (list(root.glob(pattern)) for pattern in BOARD_PATTERNS)), list[Path]())
    return sorted(found, key=lambda file: (file.stat().st_mtime, file), reverse=True)


def read_board_file(
    checkout: Checkout, path: str, elsewhere: Mapping[str, bytes | None] | None = None, tag: str | None = None
) -> Board:
    """`elsewhere` has the content of files that the checkout may lack."""

    def load(name: str) -> str | None:
        text, data = checkout.read(name), (elsewhere or {}).get(name)
        return decode(data, name) if text is None and data else text

    if is_backlog(checkout.root, path):
        return backlog_board(checkout.root, path)
    text = load(path)
    if text is None:
        raise Refusal(f"there is no file {path}", "name a board or a plan: laneherd start PLAN.md")
    return read_board(text, path, load, tag)


async def plan_at(git: Git, commit: str, path: str) -> Plan | None:
    return (await _plans_at(git, commit, await _texts_at(git, commit, [path]))).get(path)


async def _texts_at(git: Git, commit: str, paths: Iterable[str]) -> dict[str, str]:
    """In one request to git, since each task of Backlog.md is a plan."""
    ids = {path: id for path in paths if (id := await git.resolve(f"{commit}:{path}"))}
    blobs = await git.blobs({*ids.values()})
    return {path: decode(blobs[id], path) for path, id in ids.items() if id in blobs}


async def _plans_at(git: Git, commit: str, texts: Mapping[str, str]) -> dict[str, Plan]:
    plans, settings = dict[str, Plan](), dict[tuple[str, ...], str]()
    for path, text in texts.items():
        if (places := tuple(read_plan(text, path).format.settings_files(path))) not in settings:
            settings[places] = await settings_at(git, commit, text, path)
        plans[path] = read_plan(text, path, settings[places])
    return plans


async def settings_at(git: Git, commit: str, text: str, path: str) -> str:
    """The config of the tool whose plan that is, if it has one."""
    for name in read_plan(text, path).format.settings_files(path):
        if content := await git.file(commit, name):
            return decode(content, name)
    return ""


async def survey(
    checkout: Checkout, path: str, base: str, check: CheckSettings, known: Sequence[str] = (), is_shown: bool = True,
    tag: str | None = None, begun: Collection[str] = (),
) -> BoardSnapshot:  # fmt: skip
    """`known` names the files that the board had before: the owner may have switched to a branch without them.

    `is_shown` says that the owner gets to see which documents are found. `begun` has the plans of started work.
    """
    git = checkout.git
    tip = await git.tip(base)
    gone = {name: await git.file(tip, name) for name in known if not (checkout.root / name).exists()}
    if is_backlog(checkout.root, path, gone.get(path)):
        board = backlog_board(checkout.root, path, await newer_on(checkout, tip, path), {*known}, begun)
    else:
        board = read_board_file(checkout, path, gone, tag)
    incoming = {name: blob for name in board.plans if (blob := await incoming_blob(git, tip, name, is_plan=True))}
    unfinished = [work for work in board.work if not _is_ticked(board.plans[work.plan], work)]
    to_build = list(dict.fromkeys(work.plan for work in unfinished))
    found: dict[str, str] = {}
    quoted: dict[str, Mapping[str, str]] = {}
    left_behind: dict[str, str] = {}
    for plan in to_build:
        only = known if plan in known and not is_shown else None
        own = await own_documents(git, tip, board.plans[plan], checkout.read(plan) or "", check, only)
        quoted[plan] = own.quoted
        found |= {name: plan for name in own.found if name != path and name not in board.plans}
        left_behind |= {name: why for name, why in own.left_behind.items() if name in found}
        for name in (name for name in own.differing if name in found):
            if blob := await incoming_blob(git, tip, name, is_plan=True):
                incoming[name] = blob
    for name in board.settings_files:
        if await _reads_otherwise(checkout, tip, board, name) and (blob := await incoming_blob(git, tip, name)):
            incoming[name] = blob
    await refuse_ignored(git, tip, board, incoming)
    # The board goes along with its plans. Alone it can stay where it is, since no lane needs it.
    if incoming and path not in incoming and (blob := await incoming_blob(git, tip, path)):
        incoming[path] = blob
    tree = await git.tree_with(tip, incoming) if incoming else f"{tip}^{{tree}}"
    if renamed := await former_names(checkout, tip, board, incoming):
        tree = await git.edited_tree(tree, ("--force-remove", "--", *renamed))
    texts = await _texts_at(git, tree, board.plans)
    plans, files = await _plans_at(git, tree, texts), await files_in(git, tree if incoming else tip) if to_build else ()
    documents = {
        plan: [name for name in documents_of(plans[plan], texts[plan], files) if name not in board.plans]
        for plan in to_build
        if plan in plans
    }
    return BoardSnapshot(board, tip, tree, incoming, plans, documents, found, quoted, left_behind)


async def _reads_otherwise(checkout: Checkout, tip: str, board: Board, settings: str) -> bool:
    """Whether the base branch needs the owner's version of a tool's config. Other edits of it stay theirs."""
    mine, theirs = checkout.read(settings) or "", decode(await checkout.git.file(tip, settings) or b"", settings)
    texts = ((checkout.read(plan) or "", plan) for plan in board.plans if mine != theirs)
    return any(not theirs or marks_in(text, plan, mine) != marks_in(text, plan, theirs) for text, plan in texts)


def _is_ticked(plan: Plan, work: Work) -> bool:
    return all((phase := plan.phase(number)) and phase.ticked for number in work.phases)


async def incoming_blob(git: Git, tip: str, path: str, is_plan: bool = False) -> str | None:
    """The blob that the base branch should get, when the checkout's file says something that it never has."""
    if not (git.cwd / path).is_file():
        return None
    if (git.cwd / path).resolve() != git.cwd / path:
        real = (git.cwd / path).resolve()
        raise Invalid([Problem(path, 1, f"is reached through a symbolic link; name the file itself, {real}")])
    theirs = await git.resolve(f"{tip}:{path}")
    if theirs and await is_byte_for_byte(git, path, theirs):
        return None
    mine = await git.text("hash-object", "-w", "--", path)
    if theirs is None:
        return mine
    if mine == theirs:
        return None
    # Raw lines read ":mode mode old new status", newest first.
    log = await git.text("--literal-pathspecs", "log", "--first-parent", "--raw", "--no-abbrev", "--no-renames",
                         "--no-show-signature", "--format=", tip, "--", path)  # fmt: skip
    history = [line.split()[3] for line in log.splitlines() if line.startswith(":")]
    fork = await git.text("merge-base", "HEAD", tip, ok=None)
    forked = await git.resolve(f"{fork}:{path}") if fork else None
    if mine == forked and mine in history:
        return None
    edits = await _Edits.of(git, path) if is_plan else _Edits(git, None, {})
    since_fork = takewhile(lambda version: version != forked, history)
    landed = next((version for version in since_fork if version in edits.sources), None)
    if forked == theirs or mine in history:
        await edits.remember(mine, mine, keep=landed)
        return mine if forked == theirs else None
    for ancestor in filter(None, (landed and edits.sources[landed], forked or history[-1])):
        if merged := await merge_plan(git, path, ancestor, theirs, mine):
            if mine != ancestor:
                await edits.remember(merged, mine, keep=landed)
            return None if merged == theirs else merged
    raise Refusal(
        f"{path} in your checkout conflicts with its version on the base branch, at {tip[:12]}",
        f"save your edit elsewhere, run git restore --source={tip[:12]} -- {shlex.quote(path)}, and make it again",
    )


@dataclass(frozen=True)
class _Edits:
    """Which of the owner's versions of a plan each version for the base branch was made from.

    A checkout may never follow the base branch, as under `--into`. An edit that has landed, if merged from their fork
    again, would conflict with the ticks that it has got since.
    """

    git: Git
    folder: str | None
    """Of their refs. None keeps no record."""
    sources: Mapping[str, str]

    @classmethod
    async def of(cls, git: Git, path: str) -> Self:
        # Another worktree's or branch's version of the plan does not descend from these.
        place = (path, git.repository.own.name, await git.current_branch())
        folder = f"{EDITS}/{short_hash(repr(place))}"
        return cls(git, folder, dict(await edits_under(git, folder)))

    async def remember(self, version: str, source: str, keep: str | None) -> None:
        """The others are forgotten, but for `keep`, which counts until `version` has landed."""
        if self.folder and self.sources.get(version) != source:
            orders = [f"delete {self.folder}/{old}\n" for old in self.sources.keys() - {version, keep}]
            orders.append(f"update {self.folder}/{version} {source}\n")
            # Should another reading hold the lock, it writes the same.
            await self.git.run("update-ref", "--stdin", input="".join(orders).encode(), ok=None)
