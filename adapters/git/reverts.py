"""Whether work that was merged is still on its base branch, after whatever people have done to that."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field

from . import merging
from .answers import AnswerCache, are_ids
from .runner import Git, GitError

MAX_HISTORY = 5000
_MAX_VERSIONS = 200
"""Of one file, to which a rollback may have gone back."""
_FIRST_PARENTS = AnswerCache[list[str]](most=4)


@dataclass(frozen=True)
class Landed:
    commit: str
    change: merging.Change


@dataclass(frozen=True)
class Present:
    commit: str


@dataclass(frozen=True)
class Gone:
    how: str
    is_a_revert: bool = False


@dataclass(frozen=True)
class _Commit:
    id: str
    authored: str
    """When. An amendment and a rebase keep it."""
    message: str
    files: frozenset[str]

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


async def first_parents(git: Git, tip: str) -> list[str]:
    """From `tip` itself backwards."""
    if known := _FIRST_PARENTS.get(question := (git.objects_key, tip) if are_ids(tip) else None):
        return known
    listing = await git.text("rev-list", "--first-parent", f"--max-count={MAX_HISTORY}", tip)
    return _FIRST_PARENTS.keep(question, listing.split())


@dataclass
class Reverts:
    """It remembers its comparisons, since commits never change."""

    _known: dict[tuple[str, str, bool], bool] = field(default_factory=dict[tuple[str, str, bool], bool])

    async def find(self, git: Git, tip: str, merges: Sequence[Landed], ours: Set[str]) -> list[Present | Gone]:
        """`ours` are the commits of all merged work. One of those may replace earlier work, and undoes nothing."""
        chain = await first_parents(git, tip)
        depth = {commit: index for index, commit in enumerate(chain)}
        deepest = max((depth.get(landed.commit, 0) for landed in merges), default=0)
        history: list[_Commit] = []
        found: list[Present | Gone] = []
        for landed in merges:
            if (index := depth.get(landed.commit)) is None:
                found.append(await self._off_the_line(git, tip, landed, ours))
                continue
            if not history and not ours >= set(chain[:index]):
                history = await _commits(git, f"--max-count={deepest + 1}", tip)
            later = [commit for commit in history[:index] if commit.id not in ours]
            is_one_commit = landed.commit != landed.change.head
            if is_one_commit and not any(commit.files & history[index].files for commit in later):
                found.append(Present(landed.commit))
            else:
                found.append(await self._after(git, landed, landed.commit, later))
        return found

    async def _off_the_line(self, git: Git, tip: str, landed: Landed, ours: Set[str]) -> Present | Gone:
        commit: str | None = landed.commit
        if not await git.resolve(f"{landed.commit}^{{commit}}"):
            commit = None
        elif not await git.is_ancestor(landed.commit, tip):
            commit = await self._rewritten_as(git, tip, landed)
        if commit is None:
            return Gone(f"the branch was reset past {landed.commit[:8]}")
        later = await _commits(git, f"--max-count={MAX_HISTORY}", f"{commit}..{tip}")
        return await self._after(git, landed, commit, [each for each in later if each.id not in ours])

    async def _rewritten_as(self, git: Git, tip: str, landed: Landed) -> str | None:
        """A rebase or a squash keeps the change. An amendment may alter it, and is known by its subject or its date."""
        before = await commit_before(git, landed)
        try:
            same = await merging.merged_as(git, tip, merging.Change(landed.commit, before, landed.change.plan))
        except GitError:
            # The whole history was rewritten, and the two have no commit in common.
            same = None
        if same:
            return same
        [old] = await _commits(git, "--max-count=1", landed.commit)
        # The commits of a batch have one date, and all tick the plan.
        files = old.files - {landed.change.plan} or old.files
        for commit in await _commits(git, f"--max-count={MAX_HISTORY}", f"{landed.commit}..{tip}"):
            is_alike = commit.subject == old.subject or commit.authored == old.authored
            if is_alike and commit.files & files and not await self._lacks(git, commit.id, landed):
                return commit.id
        return None

    async def _after(self, git: Git, landed: Landed, commit: str, later: Sequence[_Commit]) -> Present | Gone:
        """`later` has the newest first."""
        files = set(await git.changed(await commit_before(git, landed), landed.commit))
        state: Present | Gone = Present(commit)
        for each in (each for each in reversed(later) if each.files & files):
            if isinstance(state, Gone):
                state = Present(commit) if await self._holds(git, each.id, landed) else state
            elif await self._reverts(git, each, landed):
                state = Gone(f"{each.id[:8]} has reverted {commit[:8]}", is_a_revert=True)
        return state

    async def _reverts(self, git: Git, commit: _Commit, landed: Landed) -> bool:
        # Its word counts, since a revert whose conflicts were settled by hand may leave a part behind.
        if f"This reverts commit {landed.commit}" in commit.message:
            return not await self._holds(git, commit.id, landed)
        return await self._lacks(git, commit.id, landed) and not await self._lacks(git, f"{commit.id}^", landed)

    async def _holds(self, git: Git, commit: str, landed: Landed) -> bool:
        """Making the change once more would alter nothing."""
        if (key := (commit, landed.commit, True)) not in self._known:
            before = await commit_before(git, landed)
            again = await merging.replay(git, commit, before, merging.Change(landed.commit, before, landed.change.plan))
            self._known[key] = not {*again.conflicts, *await git.changed(commit, again.tree)} - await _ticks(
                git, landed
            )
        return self._known[key]

    async def _lacks(self, git: Git, commit: str, landed: Landed) -> bool:
        """Taking the change back would alter nothing, or only files that are as they were before an earlier one."""
        if (key := (commit, landed.commit, False)) not in self._known:
            before = await commit_before(git, landed)
            back = await git.commit_tree(f"{before}^{{tree}}", [landed.commit], "Take the work back")
            taken = await merging.replay(git, commit, landed.commit, merging.Change(back, None, landed.change.plan))
            left = {*taken.conflicts, *await git.changed(commit, taken.tree)} - await _ticks(git, landed)
            self._known[key] = left <= set(taken.conflicts) and all(
                [await _is_rolled_back(git, commit, before, path) for path in left]
            )
        return self._known[key]


async def commit_before(git: Git, landed: Landed) -> str:
    """The commit against which the work is the whole difference."""
    head, start = landed.change.head, landed.change.start
    if landed.commit != head or start is None:
        return await git.text("rev-parse", f"{landed.commit}^")
    # It was fast-forwarded, with whatever it had taken in from the base branch.
    taken = await git.text("rev-list", "--first-parent", "--merges", "--max-count=1", f"{start}..{head}")
    return await git.text("rev-parse", f"{taken}^2") if taken else start


async def _ticks(git: Git, landed: Landed) -> set[str]:
    """The plan, which says nothing of the work, unless the work changed nothing else."""
    plan = {landed.change.plan}
    return plan if set(await git.changed(await commit_before(git, landed), landed.commit)) - plan else set()


async def _is_rolled_back(git: Git, commit: str, before: str, path: str) -> bool:
    log = await git.text("--literal-pathspecs", "log", "--first-parent", "--raw", "--no-abbrev", "--no-renames",
                         "--no-show-signature", "--format=", f"--max-count={_MAX_VERSIONS}", before, "--",
                         path)  # fmt: skip
    # Raw lines read ":mode mode old new status", and a side without the file has an id of zeros.
    earlier = {blob for line in log.splitlines() if line.startswith(":") for blob in line.split()[2:4]}
    return (await git.resolve(f"{commit}:{path}") or "0" * len(before)) in earlier


async def _commits(git: Git, *range: str) -> list[_Commit]:
    """Along first parents, the newest first."""
    log = await git.text("log", "--first-parent", "--diff-merges=first-parent", "-z", "--name-only", "--no-renames",
                         "--no-show-signature", "--format=%x00%x00%H%x00%at%x00%B", *range, "--")  # fmt: skip
    found: list[_Commit] = []
    for fields in _entries(log.split("\0")):
        id, authored, message, *files = fields
        found.append(_Commit(id, authored, message, frozenset(name.removeprefix("\n") for name in files if name)))
    return found


def _entries(fields: Sequence[str]) -> list[list[str]]:
    """Each begins after two empty fields, which no message and no list of files has."""
    entries: list[list[str]] = []
    for index, text in enumerate(fields):
        if text and index >= 2 and not (fields[index - 1] or fields[index - 2]):
            entries.append([])
        if entries:
            entries[-1].append(text)
    return entries
