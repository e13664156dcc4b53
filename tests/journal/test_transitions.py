"""Work and merges change their states in journal/works.py and journal/merges.py, and nowhere else."""

import ast
from pathlib import Path

import pytest

from laneherd.core.pipelines.outcomes import Failure
from laneherd.core.scheduling.work import Work
from laneherd.journal import merges, runs, works
from laneherd.journal.records.boards import BoardRecord, ProjectRecord, WorkRecord
from laneherd.journal.records.runs import RunRecord

ROOT = Path(__file__).parents[2]
LAYERS = ("ui", "deployments", "flows", "tasks", "engine", "sources", "adapters", "journal", "core")
OWNED = {
    "works": ("WorkRecord", {"state", "reason", "ready", "ready_at", "run", "merged_as", "merged_into"}),
    "merges": ("MergeRecord", {"key", "state", "reason", "enqueued", "number", "failure"}),
    "pulls": ("PullRecord", {"state", "work"}),
}
COMMIT = "c" * 40


def owned_writes(source):
    """The tables in which this source may set an owned column."""
    found = set()
    for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
        name, given = ast.unparse(call.func), {keyword.arg for keyword in call.keywords}
        for table, (record, columns) in OWNED.items():
            sets = (name == record or name.endswith(f".{table}.update")) and given & {*columns, None}
            is_opaque = name.startswith(f"{record}.model_") or name.endswith((f".{table}.put", f".{table}.put_all"))
            if sets or is_opaque:
                found.add(table)
    return found


def test_each_state_is_written_by_one_module():
    files = [file for layer in LAYERS for file in (ROOT / layer).rglob("*.py")]
    writers = {(table, str(file.relative_to(ROOT))) for file in files for table in owned_writes(file.read_bytes())}
    assert writers == {("works", "journal/works.py"), ("merges", "journal/merges.py"), ("pulls", "journal/merges.py")}


@pytest.mark.parametrize(
    "source",
    ["tx.works.update(1, state=s)", "self.tx.works.update(1, **some)", "WorkRecord(reason=r)", "tx.works.put(work)"],
)
def test_a_write_is_found_however_it_is_spelt(source):
    assert owned_writes(source) == {"works"}


@pytest.fixture
def tx(journal):
    with journal.write() as tx:
        tx.projects.add(ProjectRecord(id="p", name="garden", root="/garden"))
        tx.boards.add(BoardRecord(project="p", name="plan", path="PLAN.md", base="main"))
        yield tx


@pytest.fixture
def work(tx):
    """Started, in the run `r`."""
    row = Work(key="1", lane="north", title="P1 Bed", plan="PLAN.md", phases=("1",))
    work = tx.works.add(WorkRecord(board=1, key=row.key, lane=1, definition=row))
    run = RunRecord(
        id="r", project="p", board=1, work=work.id, name="north", pipeline="", source="", host=tx.here, started=0
    )
    works.start(tx, work, tx.runs.add(run))
    return tx.works.get(work.id)


@pytest.fixture
def entry(tx, work):
    return merges.enqueue(tx, "r/merge", tx.runs.get("r"), work.id, COMMIT)


def kinds(tx):
    return [event.kind for event in tx.events.all()]


def test_a_merge_that_several_notice_is_recorded_once_and_ends_its_entry(tx, work, entry):
    merges.land(tx, work.id, COMMIT, found=False)
    merges.land(tx, work.id, "d" * 40, found=True)
    merged = tx.works.get(work.id)
    assert (merged.state, str(merged.reason), merged.merged_as) == ("merged", "merged as cccccccc", COMMIT)
    assert (tx.merges.get(entry.id).state, kinds(tx)) == ("merged", ["lane.started", "pr.merged"])


def test_a_transition_checks_the_journal_and_not_the_record_that_it_is_given(tx, work):
    merges.land(tx, work.id, COMMIT, found=True)
    with pytest.raises(works.WrongState, match="P1 Bed is merged, and cannot become waiting"):
        works.put_back(tx, work)
    assert tx.works.get(work.id).state == "merged"


def test_work_that_is_under_way_is_not_started_or_reopened(tx, work):
    with pytest.raises(works.WrongState):
        works.start(tx, work, tx.runs.get("r"))
    with pytest.raises(works.WrongState):
        works.reopen(tx, work)
    assert kinds(tx) == ["lane.started"]


def test_work_that_is_put_back_does_not_fail_with_its_run(tx, work):
    works.put_back(tx, work)
    runs.end_run(tx, "r", "cancelled", "its lane is moved")
    assert (tx.works.get(work.id).state, kinds(tx)) == ("waiting", ["lane.started"])


def test_undone_work_is_not_merged_again_by_a_late_sight_of_its_merge(tx, work):
    merges.land(tx, work.id, COMMIT, found=False)
    works.undo(tx, work, "it was reverted")
    merges.land(tx, work.id, COMMIT, found=True)
    assert (tx.works.get(work.id).state, kinds(tx)[-1]) == ("undone", "pr.undone")
    works.restore(tx, tx.works.get(work.id), COMMIT)
    assert (tx.works.get(work.id).state, kinds(tx)[-1]) == ("merged", "pr.restored")
    assert tx.requests.all(state="open") == []


def test_an_entry_that_has_left_the_queue_stays_out(tx, entry):
    merges.leave_queue(tx, "r")
    merges.hold(tx, entry, "merges are on hold")
    merges.requeue(tx, entry)
    merges.refuse(tx, entry, Failure(kind="checks", message="red"))
    assert tx.merges.get(entry.id).state == "withdrawn"
