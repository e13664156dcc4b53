"""What a lane's branch begins from: the base branch, with the unmerged work that it stands on.

That commit is a piece's footing, and only its diff from there lands.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ...adapters.git import stacking
from ...core.scheduling.stacks import Layer
from ...core.text import one_line
from ...journal import stacks
from ..steps.lane import Lane


@dataclass(frozen=True)
class Footing:
    commit: str
    layers: tuple[Layer, ...] = ()


async def footing_for(lane: Lane, carries: str | None, having: str | None = None) -> Footing | str:
    """With the work below as it is now, or why that cannot be had yet. `having` is a commit of the base branch that
    it must not lack."""
    with lane.read() as tx:
        work = tx.works.get(lane.run.work)
        if (layers := stacks.green_layers(tx, work)) is None:
            lower = next(each for each in stacks.unmerged_below(tx, work) if not stacks.is_steady(tx, each))
            return f"waits for {lower.definition.title}, on which it stands, to be green"
    if lane.board.hosted and layers and await _can_start_at_the_top_head(lane, layers, carries, having):
        return Footing(layers[-1].head, tuple(layers))
    return await footing_of(lane, layers, carries)


async def footing_of(lane: Lane, layers: Sequence[Layer], carries: str | None) -> Footing | str:
    """On the base branch as it is now. Or why these do not go together."""
    if isinstance(made := await lane.stacked(layers, carries), str):
        return Footing(made, tuple(layers))
    others = [titles_of(lane, earlier)] if (earlier := layers[: layers.index(made.layer)]) else []
    return (
        f"waits for {titles_of(lane, [made.layer])} to be merged, since that conflicts with "
        f"{' or '.join([*others, lane.board.base])} in {one_line(', '.join(made.files), 200)}"
    )


def titles_of(lane: Lane, layers: Sequence[Layer]) -> str:
    with lane.read() as tx:
        return one_line(", ".join(tx.works.get(each.work).definition.title for each in layers), 300)


def what_it_stands_on(lane: Lane) -> list[str]:
    """The line for whoever approves or merges it."""
    if not (layers := lane.layers):
        return []
    return [f"It stands on {titles_of(lane, layers)}, and lands after {'them' if layers[1:] else 'that'}."]


def base_with(lane: Lane, layers: Sequence[Layer]) -> str:
    """What people call a footing."""
    return " with ".join(filter(None, [lane.board.base, titles_of(lane, layers)]))


async def note_green(lane: Lane) -> None:
    """The head that it has handed in has passed, so other work may stand on it."""
    work = lane.work
    if not (work.lane and work.head and work.state == "started") or (work.green and work.green.head == work.head):
        return
    if not lane.board.stack_limit(lane.config.lanes.stack):
        # The key may have gone since a stack was begun.
        with lane.read() as tx:
            if not stacks.above(tx, work):
                return
    fork = await lane.fork(work.head)
    digest = await stacking.digest_of(lane.checkout.git, fork, work.head)
    with lane.write() as tx:
        stacks.set_green(tx, Layer(work=work.id, fork=fork, head=work.head, digest=digest))


async def _can_start_at_the_top_head(
    lane: Lane, layers: Sequence[Layer], carries: str | None, having: str | None
) -> bool:
    """Whether that has all that the work needs. Only then can a pull request be based on that branch."""
    with lane.read() as tx:
        work, lower = tx.works.get(lane.run.work), tx.works.get(layers[-1].work)
        if len(stacks.directly_below(tx, work)) > 1 or carries not in (None, lower.carries):
            return False
        had = {each.id: each.definition for each in (lower, *(tx.works.get(layer.work) for layer in lower.taken_in))}
        merged = [each for each in tx.works.all(board=work.board, state="merged") if each.merged_as]
    row = work.definition
    wanted = row.builds_on.difference(*(each.builds | each.builds_on for each in had.values()))
    needed = [each for each in merged if each.definition.builds & wanted]
    if wanted.difference(*(each.definition.builds for each in needed)):
        return False
    if row.row_lane != lower.definition.row_lane:
        needed += [each for each in merged if each.definition.row_lane == row.row_lane]
    commits = filter(None, [having, *(each.merged_as for each in needed if each.id not in had)])
    return all([await lane.checkout.git.is_ancestor(commit, layers[-1].head) for commit in commits])
