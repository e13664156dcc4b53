"""What a seed decides: the board, and which fault strikes when.

A kill (8 of them) is SIGKILL for the engine, the server, or an agent while its git holds the index's lock. A freeze (2)
is SIGSTOP for all of laneherd's processes, once for 65 s, which is past every timeout. In a cut (4), git and the API
lose the forge for 3 to 12 s, from just after a write whose answer is lost. A full disk (3) is a tmpfs under the journal
that is filled for 3 to 12 s; where `mount` is refused, the engine gets a file size limit instead. Gitea always finishes
a request that has reached it, and only the journal's disk fills up.
"""

import random
from dataclasses import dataclass

KINDS = ("kill engine", "kill server", "kill agent", "freeze", "cut forge", "fill disk")
RESTARTS = KINDS[:2]
WRITES = ("push", "open", "merge", "delete")
"""Moments at which a write has had its effect on the forge, and its answer is still on the way."""
MOMENTS = ("agent", "command", "any", *WRITES)
"""In the order in which a phase passes them."""
LATE = 6
"""So many merges behind, a fault no longer waits for a write. Else the faults could outlast the board."""
STEP_TIMEOUT = 60
"""Of an agent's turn. It is also the longest limit on a request, whether to the forge, a webhook or Prefect."""


@dataclass(frozen=True)
class Fault:
    kind: str
    after: int
    """So many phases are merged before it."""
    moment: str
    seconds: int = 0

    def __str__(self):
        return f"{self.kind} at {self.moment}" + f" for {self.seconds} s" * bool(self.seconds)


@dataclass(frozen=True)
class Schedule:
    seed: int
    lanes: int
    needs: dict[int, list[int]]
    """Each phase, with those that it depends on."""
    red: set[int]
    """The phases whose first head fails in CI."""
    faults: list[Fault]
    patience: int
    """For a command, and for an agent's silence."""
    limit: int
    """Seconds for the whole board."""
    rests: tuple[int, ...] = ()
    """After so many merges the owner approves nothing until memory and descriptors are measured."""
    carriers: frozenset[int] = frozenset()
    """The phases that the owner approves only once work that is stacked on them asks too."""

    def prerequisites(self, phase):
        """With the row before it in its lane."""
        return {*self.needs[phase], phase - self.lanes} & self.needs.keys()


def full(seed):
    """The restarts come early, so that the processes have warmed up by the first rest, and live on to the second."""
    dice, phases, lanes, patience = random.Random(seed), 40, 5, 20

    restarts = [
        *(("kill engine", moment) for moment in ("merge", *dice.sample(MOMENTS, 2))),
        *(("kill server", moment) for moment in dice.sample(MOMENTS, 2)),
    ]
    others = [
        *[("kill agent", "agent")] * 3,
        ("freeze", "agent", STEP_TIMEOUT + 5),
        ("freeze", "command", patience + 5),
        *(("cut forge", moment, dice.randint(3, 12)) for moment in WRITES),
        *(("fill disk", moment, dice.randint(3, 12)) for moment in ("merge", *dice.sample(MOMENTS, 2))),
    ]
    dice.shuffle(others)
    dice.shuffle(early := [*restarts, *others[:2]])
    faults = [Fault(kind, n * 3 // 2, *how) for n, (kind, *how) in enumerate([*early, *others[2:]])]
    needs = {n: [dice.randint(1, n - lanes)] if n > lanes and dice.random() < 0.5 else [] for n in range(1, phases + 1)}
    red = set(dice.sample(list(needs), 4))
    carriers = frozenset(dice.sample([n - lanes for n in needs if n > lanes and not needs[n]], 6))
    return Schedule(seed, lanes, needs, red, faults, patience, 1500, (25, 39), carriers)


def short(seed):
    dice, patience = random.Random(seed), 10
    faults = [
        Fault("kill agent", 0, "agent"),
        Fault("freeze", 0, "command", patience + 2),
        Fault("kill server", 0, "any"),
        Fault("cut forge", 0, "push", dice.randint(2, 4)),
        Fault("kill engine", 0, "open"),
        Fault("fill disk", 0, "merge", dice.randint(3, 5)),
    ]
    return Schedule(seed, 2, {1: [], 2: [1]}, set(), faults, patience, 600, carriers=frozenset({1}))
