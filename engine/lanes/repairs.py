"""Getting a lane ready for a repair."""

from dataclasses import dataclass
from pathlib import Path

from ...adapters.git import merging
from ...core.checks.blame import steady_lines, symptoms_of
from ...core.hashes import short_hash
from ...core.inbox import night
from ...core.merge.lock_files import regenerator
from ...core.pipelines.outcomes import Failed, Failure, failed
from ...core.text import listed, quoted
from ...journal import nights
from ...journal.records.inbox import RequestRecord
from ...journal.vetting import put_for_vetting, put_vetted
from ..steps.call import waiting_for
from ..steps.lane import Lane
from .added_tasks import ADDED, hand_over_added
from .base_moves import notice_base_moves
from .blame import not_its_own
from .dropped_commits import dropped_in
from .footing import footing_of
from .restack import finish_move, restack

_FROM_PEOPLE = ("rejected", "feedback")
_LOOKS = (
    ("rev-parse", "HEAD^{tree}"),
    ("diff", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty", "HEAD", "--"),
    ("ls-files", "-z", "--others", "--exclude-standard"),
)


@dataclass(frozen=True)
class TakenIn:
    clean: bool
    note: str
    needs_agent: bool = True
    conflicts: tuple[str, ...] = ()


def for_the_agent(lane: Lane, kind: str, what: str, advice: str = "") -> Failed:
    """A failure whose message stands on its own, since a `command` agent remembers nothing."""
    work = lane.work.definition
    whole = f"{work.title} ({work.where})" if work.ticket else f"{work.title} of {work.plan}"
    if work.errand or work.entry:
        whole = f'"{work.title}"'
    instruction = f"\n\n{advice}" if advice else ""
    instruction += f"\n\nPut this right, for {whole}. laneherd commits when you end your turn."
    return Failed(Failure(kind=kind, message=what + instruction, gist=what, instruction=instruction))


def unfinished(lane: Lane, fault: str) -> Failed:
    """If its agent has stopped with a question in prose, a night has that vetted, or makes an assumption of it."""
    question = night.question_in("".join(lane.messages()[-1:]))
    asked = _put_at_night(lane, question) if question else None
    if asked and asked.state == "open":
        raise waiting_for(asked)
    if asked is None:
        return for_the_agent(lane, "verify", fault)
    return for_the_agent(lane, "verify", f"{fault}\n\nYou asked, quoted:\n{quoted(asked.text)}", asked.answer)


def _put_at_night(lane: Lane, question: str) -> RequestRecord | None:
    key, vets = f"{lane.run.id}/prose/{short_hash(question)}", lane.config.vet_questions
    with lane.write() as tx:
        earlier = tx.requests.find(key=key)
        is_this_steps = earlier and put_for_vetting(tx, lane.run.id).get(earlier.id) == lane.key
        # The night may have ended while it was vetted.
        if is_this_steps or not nights.night_of(tx, lane.run):
            return earlier if is_this_steps else None
        if earlier is None and vets:
            return put_vetted(tx, lane.run, lane.key, key, "question", "ask", question)
        is_repeated = earlier and earlier.route != night.ROUTE
        return nights.put_request(tx, lane.run, f"{key}/again" if is_repeated else key, "question", "ask", question)


async def with_state(lane: Lane, failure: Failure) -> Failure:
    """So that a repair which has changed nothing is not sent again. What a person says is passed on each time."""
    path = lane.work.worktree
    if failure.kind in _FROM_PEOPLE or not (path and (worktree := lane.worktree_at(Path(path))).exists):
        return failure
    symptoms = symptoms_of(lane.work.red) if failure.kind == "checks" and lane.work.red else None
    # Checks run once all is committed, and may leave other files each time.
    files = [(await worktree.git.run(*look, ok=None)).stdout for look in (_LOOKS[:1] if symptoms else _LOOKS)]
    return failure.model_copy(
        update={"state": short_hash(repr((files, symptoms or sorted(steady_lines(failure.gist)))))}
    )


async def take_in_base(lane: Lane, head: str) -> TakenIn | None:
    """Merge the base branch into the worktree, conflict markers included. None when there is nothing to take."""
    git, base, change = lane.worktree.git, lane.board.base, lane.change(head)
    await notice_base_moves(lane.services, lane.run.project)
    tip = await lane.base_tip()
    if await git.is_ancestor(tip, head) or await git.current_branch() != lane.branch:
        return None
    if await dropped_in(lane, head):
        # A merge would hide which commits those are. The branch is rebuilt when it is next verified.
        return None
    if lane.work.taken_in:
        return await _take_in_under_a_stack(lane)
    onto = await merging.landing_on(git, tip, change, lane.pending_plan)
    merge = await merging.merge(git, onto, change)
    tree = await merging.with_every_conflict_marked(git, merge, tip, head)
    if tree == await git.resolve(f"{head}^{{tree}}"):
        return None
    commit = await git.commit_tree(tree, [head, tip], f"Merge {base} into {lane.branch}", sign=lane.board.hosted)
    options = ("--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-verify-signatures")
    async with lane.worktree.rewrites.out_of_the_way(commit):
        merged = await git.run("merge", *options, commit, ok=None)
    if merged.returncode:
        name = lane.board.base_ref.removeprefix("refs/remotes/") if lane.board.hosted else base
        return TakenIn(False, f"Merge the branch {name} into your branch first.")
    return await taken_in(lane, merging.Merge(tree, merge.conflicts), tip, base)


async def _take_in_under_a_stack(lane: Lane) -> TakenIn | None:
    """Its footing moves too, or the work below would count as its own."""
    await finish_move(lane)
    git, footing = lane.checkout.git, await footing_of(lane, lane.layers, lane.pending_plan)
    if isinstance(footing, str) or not await git.changed(str(lane.work.start), footing.commit):
        return None
    moved = await restack(lane, footing)
    return await taken_in(lane, moved.merge, footing.commit, moved.onto)


async def taken_in(lane: Lane, merge: merging.Merge, commit: str, name: str) -> TakenIn:
    """What its agent is told once `commit` is merged into its branch."""
    note = f"The branch {name} is now merged into your worktree."
    if merge.conflicts:
        note += " Resolve the conflict markers: in each, that branch's side comes first, then yours."
        note += f" A conflict that can have no markers is described in a file that ends in {merging.NOTE}."
    locks = [path for path in merge.conflicts if regenerator(path, lane.config.lanes.lock_files)]
    marked = await merging.unresolved(lane.checkout.git, commit, merge.tree) if locks else []
    if locks := [path for path in marked if path in locks]:
        note += f" Leave the lock files alone, which laneherd writes again after your turn:\n{listed(locks)}"
    return TakenIn(not merge.conflicts, note, len(locks) < len(merge.conflicts), merge.conflicts)


async def prepared_for_repair(lane: Lane, failure: Failure) -> Failed:
    """The agent can repair what happens on the base branch only once its worktree has that too."""
    if failure.remedy != "repair":
        return Failed(failure)
    if lane.work.lane is None:
        text, branch, base = failure.message.replace("Your work", "It", 1), lane.branch, lane.board.base
        if lane.work.outside == "integration" and failure.conflicts:
            text += f"\nMerge {base} into {branch} yourself, resolve that, and answer retry."
        return failed(failure.kind, text, "person")
    head, red, shared = str(lane.work.head), lane.work.red, ""
    if failure.kind == "checks" and red and all(check.commit == head for check in red):
        shared = await not_its_own(lane, red, await lane.foundation(), head)
    taken = await take_in_base(lane, head)
    if failure.kind == ADDED:
        shared = f" {await hand_over_added(lane)}"
    if failure.conflicts and taken and not taken.needs_agent:
        return failed(
            "conflict", f"Only lock files conflict with the base branch:\n{listed(failure.conflicts)}", "again"
        )
    return for_the_agent(
        lane, failure.kind, "\n\n".join(filter(None, [failure.message + shared, taken and taken.note]))
    )
