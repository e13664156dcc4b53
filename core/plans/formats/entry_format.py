"""Makes a plan of a file's entries: their order, what they wait for, and what their statuses mean."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from ...errors import Invalid, Problem
from ...scheduling.cycles import find_cycle, spell_cycle
from ...scheduling.graph import in_order
from ...scheduling.work import phase_name
from ...text import counted, one_line
from ..phase_numbers import Numbering
from ..plan import MAX_PHASES, Phase, Plan
from ..plan_tasks import PlanTask
from ..status_marks import STATUS_RULE, Mark
from .entries import Entry, EntryListing, EntryTask
from .protocol import PlanFormat, PlanText

MAX_TITLE = 120


class EntryFormat(PlanFormat, Protocol):
    agent_ticks = False
    progress_rule = STATUS_RULE
    noun: str
    """What its tool calls an entry."""

    def listing(self, file: PlanText) -> EntryListing:
        """Raises `Invalid` for a text that cannot be parsed."""
        ...

    def marks(self, file: PlanText) -> Sequence[Mark]:
        try:
            entries = self.listing(file).entries
        except Invalid:
            return ()
        return [task.mark for entry in entries for task in (entry.own, *entry.subtasks)]

    def read(self, file: PlanText) -> Plan:
        try:
            listing = self.listing(file)
        except Invalid as invalid:
            return Plan(self, file.path, file.stem, problems=tuple(invalid.problems))
        title, entries = one_line(listing.title), listing.entries
        faults = [*_duplicates(entries, self.noun), *_unknown_needs(entries, self.noun)]
        if len(entries) > MAX_PHASES:
            faults = [(entries[MAX_PHASES].own.line, f"a plan may have {MAX_PHASES:,} phases; split this one")]
        by_id = {entry.id: entry for entry in entries}
        needs = _needs(by_id)
        if not faults and (cycle := find_cycle(needs)):
            faults.append((by_id[cycle[0]].own.line, spell_cycle([*map(phase_name, cycle)])))
        if not (faults or listing.problems or any(entry.state != "left out" for entry in entries)):
            faults.append((1, f"this {self.name} file has no {self.noun} to build; add one, or set one to pending"))
        if problems := sorted({*listing.problems, *(Problem(file.path, *fault) for fault in faults)}):
            return Plan(self, file.path, title, problems=tuple(problems))
        phases = tuple(_phases([by_id[id] for id in in_order(needs)]))
        titles = {phase.number: phase.title for phase in phases}
        unbuilt = {entry.id: _status(entry.own) for entry in entries if entry.id not in titles}
        tags: dict[str, list[str]] = {}
        for phase in phases:
            tags.setdefault(by_id[phase.number].tag, []).append(phase.number)
        left_out: dict[str, list[Problem]] = {}
        for entry in entries:
            left_out.setdefault(entry.tag, []).extend(Problem(file.path, *remark) for remark in _left_out(entry))
        return Plan(
            self,
            file.path,
            title,
            phases,
            numbering=Numbering(titles, {id: (id,) for id in titles}, tuple(titles), unbuilt),
            left_out=tuple(remark for remarks in left_out.values() for remark in remarks),
            about=listing.about,
            tags={tag: tuple(ids) for tag, ids in tags.items() if tag},
            left_out_by_tag={tag: tuple(remarks) for tag, remarks in left_out.items()},
        )


def _duplicates(entries: Sequence[Entry], noun: str) -> Iterator[tuple[int, str]]:
    first: dict[str, Entry] = {}
    for entry in entries:
        if (other := first.setdefault(phase_name(entry.id).casefold(), entry)) is not entry:
            yield entry.own.line, f'the {noun} at line {other.own.line} has the id "{other.id}" too; give each its own'


def _unknown_needs(entries: Sequence[Entry], noun: str) -> Iterator[tuple[int, str]]:
    """What finished work waited for no longer matters."""
    ids = {entry.id for entry in entries}
    for entry in (entry for entry in entries if entry.state in ("open", "blocked")):
        for id, line in entry.needs or ():
            if id not in ids:
                yield line, f'{noun} {entry.id} depends on "{id}", and no {noun} has that id; correct or remove it'


def _needs(by_id: Mapping[str, Entry]) -> dict[str, list[str]]:
    needs = {id: [need for need, _ in entry.needs or () if need in by_id] for id, entry in by_id.items()}
    if not find_cycle(needs):
        return needs
    return {id: own if by_id[id].state in ("open", "blocked") else [] for id, own in needs.items()}


def _phases(entries: Sequence[Entry]) -> Iterator[Phase]:
    """Where some entries state dependencies, one that says nothing waits for all above it."""
    stating = {entry.tag for entry in entries if entry.needs}
    latest: dict[str, list[str]] = {}
    earlier: dict[str, Entry] = {}
    stands_for: dict[str, list[str]] = {}
    for entry in entries:
        named = [earlier[id] for id, _ in entry.needs or () if id in earlier]
        is_stated, above = entry.needs is not None and entry.tag in stating, latest.get(entry.tag, [])
        needs = [*dict.fromkeys(id for each in named for id in stands_for[each.id])] if is_stated else above
        earlier[entry.id] = entry
        stands_for[entry.id] = needs if entry.state == "left out" else [entry.id]
        if entry.state == "left out":
            continue
        latest[entry.tag] = [*(id for id in above if id not in needs), entry.id]
        unmet = [each for each in named if each.state == "left out"]
        yield Phase(
            number=entry.id,
            title=one_line(entry.own.title, MAX_TITLE),
            line=entry.own.line,
            tasks=tuple(
                PlanTask(task.title, "done" in (entry.state, task.mark.state), task.line, entry.id)
                for task in (entry.own, *entry.subtasks)
                if task.mark.state != "left out"
            ),
            depends_on=tuple(needs) if stating else (),
            gates=() if entry.state == "done" else _gates(entry, unmet),
            row=entry.own.line if stating else None,
            text=entry.text,
        )


def _gates(entry: Entry, unmet: Sequence[Entry]) -> tuple[str, ...]:
    gates = [f"{phase_name(each.id)}, which is {_status(each.own)}" for each in unmet]
    if any(task.mark.state == "blocked" for task in (entry.own, *entry.subtasks)):
        gates.append(f"whatever {phase_name(entry.id)} is blocked by")
    return tuple(dict.fromkeys(gates))


def _left_out(entry: Entry) -> Iterator[tuple[int, str]]:
    name = phase_name(entry.id)
    if entry.state == "left out":
        yield entry.own.line, f"{name} is {_status(entry.own)}, and is not built"
    elif entry.state == "done" and (left := [t for t in entry.subtasks if t.mark.is_to_do]):
        yield left[0].line, f"{name} is done, so nothing is built for its {counted(len(left), 'open subtask')}"
    elif entry.state != "done":
        for task in (task for task in entry.subtasks if task.mark.state == "left out"):
            yield (
                task.line,
                f"a subtask of {name} is {_status(task)}, and is not built: {one_line(task.title, MAX_TITLE)}",
            )


def _status(task: EntryTask) -> str:
    word = (task.mark.word or "").lower()
    return "in review" if word.endswith("review") else word
