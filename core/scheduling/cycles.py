"""Finds a circle of prerequisites and spells it out."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

_T = TypeVar("_T")


def find_cycle(needs: Mapping[_T, Iterable[_T]]) -> list[_T]:
    """Each needs the next, and the last needs the first. Empty when there is no cycle."""
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        return error.args[1][:0:-1]
    return []


def spell_cycle(names: Sequence[str]) -> str:
    steps = [f"waits for {name}" for name in (*names[1:], names[0])]
    if len(steps) > 12:
        steps[6:-3] = [f"leads through {len(steps) - 10} more to {names[-3]}"]
    return f"cycle: {names[0]} " + ", which ".join(steps)
