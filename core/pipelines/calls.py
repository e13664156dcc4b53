"""A pipeline with all that it calls."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from graphlib import TopologicalSorter

from ..documents.model_errors import Place
from ..documents.yaml_file import Document
from ..errors import Invalid, Problem, Refusal
from ..scheduling.cycles import find_cycle
from .pipeline import CALL, Definition, Pipeline
from .step_signatures import Vocabulary
from .validation import faults, faults_in_parts

MAX_CALL_DEPTH = 10
MAX_STEPS = 100_000
"""With each call replaced by the steps of its pipeline."""


@dataclass(frozen=True)
class _Call:
    problem: Callable[[str], Problem]
    file: str


def read_definition(root: Document, find: Callable[[str], Document], vocabulary: Vocabulary) -> Definition:
    """`find` gives the file that a call names, or refuses. Raises Invalid with the problems of every file."""
    problems: list[Problem] = []
    documents = {root.file: root}
    files: dict[str, str] = {}
    pipelines: dict[str, Pipeline] = {}
    calls: dict[str, list[_Call]] = {}
    pending = [root]
    while pending:
        document = pending.pop()
        try:
            pipelines[document.file] = document.read(Pipeline)
        except Invalid as invalid:
            problems += [*invalid.problems, *document.problems(faults_in_parts(document.data, vocabulary))]
            continue
        calls[document.file] = []
        for place, literal in _targets(pipelines[document.file]):
            try:
                if literal not in files:
                    found = find(literal)
                    files[literal] = found.file
                    if found.file not in documents:
                        documents[found.file] = found
                        pending.append(found)
                calls[document.file].append(_Call(partial(document.problem, place), files[literal]))
            except Invalid as invalid:
                problems += invalid.problems
            except Refusal as refusal:
                problems.append(document.problem(place, refusal.cause))
    called = {literal: pipelines[file] for literal, file in files.items() if file in pipelines}
    for file, pipeline in pipelines.items():
        problems += documents[file].problems(faults(pipeline, called, vocabulary))
    problems += _excesses(pipelines, {file: [c for c in made if c.file in calls] for file, made in calls.items()})
    if root.file not in pipelines:
        raise Invalid(problems)
    definition = Definition(pipeline=pipelines[root.file], called=called)
    if definition.pipeline.triggers and (names := vocabulary.lane_steps(definition)):
        problems.append(
            root.problem(("triggers",), f'a trigger starts a run outside any lane, and "{names[0]}" needs one')
        )
    if problems:
        raise Invalid(problems)
    return definition


def _targets(pipeline: Pipeline) -> Iterator[tuple[Place, str]]:
    for place, step in pipeline.walk():
        name = step.arguments.get("pipeline")
        if step.uses == CALL and isinstance(name, str | int) and "${{" not in str(name):
            yield (*place, "with", "pipeline"), str(name)


def _excesses(pipelines: Mapping[str, Pipeline], calls: Mapping[str, list[_Call]]) -> list[Problem]:
    graph = {file: [call.file for call in made] for file, made in calls.items()}
    if cycle := find_cycle(graph):
        turn = cycle.index(next(file for file in graph if file in cycle))
        cycle = cycle[turn:] + cycle[:turn]
        closing = next(call for call in calls[cycle[-1]] if call.file == cycle[0])
        return [closing.problem(f"a call cycle: {cycle[0]} calls " + ", which calls ".join([*cycle[1:], cycle[0]]))]
    depth: dict[str, int] = {}
    size: dict[str, int] = {}
    for file in TopologicalSorter(graph).static_order():
        depth[file], size[file] = 0, sum(1 for _ in pipelines[file].walk())
        for call in calls[file]:
            depth[file] = max(depth[file], depth[call.file] + 1)
            size[file] += size[call.file]
            if depth[file] > MAX_CALL_DEPTH:
                return [call.problem(f"calls are nested deeper than the limit of {MAX_CALL_DEPTH} levels")]
            if size[file] > MAX_STEPS:
                return [call.problem(f"more than the limit of {MAX_STEPS:,} steps, those of each call included")]
    return []
