"""Which work stands on which. Nothing lands before all that is below it."""

from collections.abc import Iterable, Sequence

from ..core.scheduling.stacks import Layer
from .db.transaction import Transaction
from .due import wake_run
from .records.boards import WorkRecord

GIVES_WAY = "gives way"
"""The memo of a run that ends because work below it is lost. Its own work then waits again.

It says whether its agent has had its first turn.
"""
CONTINUES = "continues"
"""The memo with the earlier runs that gave way. A run that has it needs no first turn, and has their approvals."""
ASKED_FOR = "asked for"
"""The memo of a stacked run with a digest of its task."""


def continued_by(tx: Transaction, run: str) -> list[str]:
    """The runs of the same work that had built it, and then gave way."""
    return memo.value if (memo := tx.memos.find(run=run, key=CONTINUES)) else []


def unmerged_below(tx: Transaction, work: WorkRecord) -> list[WorkRecord]:
    """However far below, and in whatever state. Each comes after all that it stands on."""
    return unmerged_among(tx, work.below)


def unmerged_among(tx: Transaction, ids: Iterable[int]) -> list[WorkRecord]:
    """These, and all below them. Each comes after all that it stands on."""
    found, seen = list[WorkRecord](), set[int]()

    def visit(id: int) -> None:
        if id not in seen:
            seen.add(id)
            if (work := tx.works.find(id=id)) and not work.has_landed:
                for lower in work.below:
                    visit(lower)
                found.append(work)

    for id in ids:
        visit(id)
    return found


def directly_below(tx: Transaction, work: WorkRecord) -> list[WorkRecord]:
    """The unmerged work below it on which none of the rest stands. In a chain that is one piece, or none."""
    below = unmerged_below(tx, work)
    covered = {id for each in below for id in each.below}
    return [each for each in below if each.id not in covered]


def above(tx: Transaction, work: WorkRecord) -> list[WorkRecord]:
    """The started work that stands on it, however far above. The nearest comes first."""
    return above_among(stacked_work(tx, (work.board,)), work.id)


def stacked_work(tx: Transaction, boards: tuple[int, ...]) -> list[WorkRecord]:
    return [each for each in tx.works.all(board=boards, state="started") if each.below]


def above_among(stacked: Sequence[WorkRecord], work: int) -> list[WorkRecord]:
    found, edge = dict[int, WorkRecord](), {work}
    while edge:
        reached = {each.id: each for each in stacked if each.id not in found and edge.intersection(each.below)}
        found |= reached
        edge = set(reached)
    return [*found.values()]


def is_lost(work: WorkRecord) -> bool:
    """Whether work that others stand on has no run that could land it. Undone work may yet be put back."""
    return not work.has_landed and work.state not in ("started", "undone")


def has_given_way(tx: Transaction, work: WorkRecord) -> bool:
    """Whether its last run has ended for lost work below it, after its agent had built on that."""
    return bool(work.run and (memo := tx.memos.find(run=work.run, key=GIVES_WAY)) and memo.value)


def layers_in(tx: Transaction, work: WorkRecord) -> list[Layer]:
    """What its branch holds of other work that is not merged, the lowest first."""
    return [each for each in work.taken_in if not ((lower := tx.works.find(id=each.work)) and lower.has_landed)]


def is_outdated(tx: Transaction, work: WorkRecord) -> bool:
    """Whether it has yet to take in what has become of the work below it. A merge alone changes nothing."""
    taken = {each.work: each for each in work.taken_in}
    for lower in unmerged_below(tx, work):
        if (layer := taken.pop(lower.id, None)) is None or (lower.green and lower.green.digest != layer.digest):
            return True
    return not all(_has_landed_as(tx.works.find(id=id), layer) for id, layer in taken.items())


def _has_landed_as(work: WorkRecord | None, layer: Layer) -> bool:
    if not (work and work.has_landed):
        return False
    return work.green.digest == layer.digest if work.green else work.head == layer.head


def carried_by(tx: Transaction, work: WorkRecord) -> list[WorkRecord]:
    """The unmerged work that its branch holds as that is now, the lowest first."""
    pairs = [(tx.works.find(id=layer.work, state="started"), layer) for layer in layers_in(tx, work)]
    return [lower for lower, layer in pairs if lower and lower.green and lower.green.digest == layer.digest]


def is_steady(tx: Transaction, work: WorkRecord) -> bool:
    """Whether it is green, on the work below it as that is now."""
    return work.state == "started" and work.green is not None and not is_outdated(tx, work)


def green_with_all_below(tx: Transaction, work: WorkRecord) -> bool:
    """Whether other work may start on it."""
    return is_steady(tx, work) and not tx.runs.get(str(work.run)).cancels and green_layers(tx, work) is not None


def green_layers(tx: Transaction, work: WorkRecord) -> list[Layer] | None:
    """All that it has to stand on, the lowest first. None while some of that is not green."""
    below = unmerged_below(tx, work)
    return [each.green for each in below if each.green] if all(is_steady(tx, each) for each in below) else None


def whole_start(tx: Transaction, work: WorkRecord) -> str | None:
    """From here to its head is all that its branch would bring: its own change, and the unmerged work below."""
    return layers[0].fork if (layers := layers_in(tx, work)) else work.start


def set_green(tx: Transaction, layer: Layer) -> None:
    work = tx.works.update(layer.work, green=layer)
    wake_above(tx, work)
    tx.boards.update(work.board, due=True)


def clear_green(tx: Transaction, id: int | None) -> None:
    if tx.works.get(id).green:
        tx.works.update(id, green=None)


def wake_above(tx: Transaction, work: WorkRecord) -> None:
    for upper in above(tx, work):
        wake_run(tx, str(upper.run))
