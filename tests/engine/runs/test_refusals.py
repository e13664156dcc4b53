"""A refusal changes nothing."""

import ast
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

import laneherd
from laneherd.core.errors import Refusal
from laneherd.deployments.worker import Worker
from laneherd.engine.agents.attach import _take_from_the_pipeline
from laneherd.journal import orders
from support.journal import TABLES

ORDERS = {
    "pause": orders.pause,
    "resume": orders.resume,
    "retry": orders.retry,
    "archive": orders.archive,
    "restore": orders.restore,
    "cancel": lambda tx, run: orders.cancel(tx, run, "no longer wanted"),
    "skip": lambda tx, run: orders.skip(tx, run, "gate"),
}


def rows(tx):
    return {name: getattr(tx, name).all() for name in TABLES}


def stored(herd):
    with herd.journal.read() as tx:
        return rows(tx)


@pytest.fixture
async def failed_merge(herd, project):
    """The run of `laneherd merge`, which cannot be retried."""
    project.git("switch", "--quiet", "--create", "docs")
    project.commit({"docs.md": "x"})
    project.git("switch", "--quiet", "main")
    project.pipeline("steps: [{id: gate, run: 'false'}, {uses: pr.publish}, {uses: merge.wait}]", "land-branch")
    herd.run_id = (await herd.merge("docs")).run
    assert herd.job.state == "failed"
    return herd.job


@pytest.mark.anyio
async def test_a_retry_from_prefect_that_is_refused_changes_nothing(herd, failed_merge):
    with herd.journal.write() as tx:
        tx.runs.update(failed_merge.id, flow_run="one")
    before, worker = stored(herd), SimpleNamespace(_services=herd.services)
    with pytest.raises(Refusal, match="not tried again this way"):
        Worker._job(worker, "lane", SimpleNamespace(id="one", parameters={}))
    assert stored(herd) == before


@pytest.mark.anyio
async def test_no_order_writes_before_it_refuses(herd, failed_merge):
    class Undo(Exception):
        pass

    refused = set()
    for state in ({}, {"archived": True}, {"state": "completed"}, {"state": "running", "ended": None, "cancels": 1}):
        for name, order in ORDERS.items():
            with suppress(Undo), herd.journal.write() as tx:
                run, before = tx.runs.update(failed_merge.id, **state), rows(tx)
                try:
                    order(tx, run)
                except Refusal:
                    refused.add(name)
                    assert rows(tx) == before, (name, state)
                raise Undo
    assert refused == ORDERS.keys()


@pytest.mark.anyio
async def test_an_attach_that_is_refused_leaves_the_turn_alone(herd, project):
    project.script("hold()")
    name = await herd.spawn("Dig", until=project.prompts)
    with herd.journal.read() as tx:
        agent = tx.agents.find(name=name)
    with pytest.raises(Refusal, match="no session yet"):
        await herd.through(_take_from_the_pipeline(herd.services, agent, (1, 0.0)))
    assert herd.events("agent.taken_over") == []


def test_a_refusal_is_never_caught_inside_the_transaction_that_it_has_to_undo():
    def catches(node):
        if isinstance(node, ast.Try):
            return [each.type for each in node.handlers if not isinstance(each.body[-1], ast.Raise)]
        return [each.context_expr for each in node.items] if isinstance(node, ast.With) else []

    def writes_to_an_outer_transaction(node):
        inside = [each for statement in node.body for each in ast.walk(statement)]
        uses = any(isinstance(each, ast.Name) and each.id == "tx" for each in inside)
        return uses and not any(isinstance(each, ast.withitem) for each in inside) and "as tx" not in ast.unparse(node)

    root, found = Path(laneherd.__file__).parent, []
    for file in (
        file
        for layer in ("ui", "deployments", "flows", "tasks", "engine", "journal")
        for file in root.glob(f"{layer}/**/*.py")
    ):
        if "Refusal" not in (text := file.read_text()):
            continue
        nodes = list(ast.walk(ast.parse(text)))
        reading = [each for each in nodes if isinstance(each, ast.With) and ".read()" in ast.unparse(each.items[0])]
        harmless = {inner for each in reading for inner in ast.walk(each)}
        for node in nodes:
            caught = any("Refusal" in ast.unparse(each) for each in catches(node) if each)
            if caught and node not in harmless and writes_to_an_outer_transaction(node):
                found.append(f"{file.relative_to(root)}:{node.lineno}")
    assert found == []
