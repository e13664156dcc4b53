"""The sentences that release 5c5b0b8 has stored become codes, and read as they did."""

from contextlib import closing

import pytest
from sqlalchemy import MetaData

from laneherd.core.reasons import Reason
from laneherd.journal.db import versions
from laneherd.journal.db.database import Journal, store_at
from laneherd.journal.records.inbox import RequestRecord
from laneherd.journal.tickets import plan_of

JOBS = [Reason.of("job", id=1, name="sh", progress=[1, 20]), Reason.of("job", id=12, name="a (b) and c", progress=None)]
CODED = {
    "works": {
        "is launched": Reason.of("launched"),
        "merged as 3f2a9c1e": Reason.of("merged", commit="3f2a9c1e"),
        "ticked on release/1.x": Reason.of("ticked", base="release/1.x"),
        "needed no change": Reason.of("unchanged"),
        "its pipeline ended without a merge": Reason.of("unmerged"),
    },
    "runs": {
        "paused; laneherd resume goes on": Reason.of("paused"),
        "the board is stopped; laneherd start continues it": Reason.of("board_stopped"),
        "no stock worker executes it; retry its flow run in Prefect, or cancel it": Reason.of("deserted"),
        "queued: agents.kill_switch is on": Reason.of("no_agent_slot", max_parallel=None),
        "queued: agents.max_parallel is 4": Reason.of("no_agent_slot", max_parallel=4),
        "a person has the agent north, until they leave it": Reason.of("agent_held", agent="north", attached=True),
        "a person has the agent north, until it is quiet, or: laneherd agent resume north": Reason.of(
            "agent_held", agent="north", attached=False
        ),
        "waits for job 1 (sh) at 1/20 and job 12 (a (b) and c)": Reason.of("jobs", *JOBS),
        "waits for request 3; paused; laneherd resume goes on; waits for job 1 (sh) at 1/20; and 2 more": Reason.of(
            "several",
            Reason.given("waits for request 3"),
            Reason.of("paused"),
            Reason.of("jobs", JOBS[0]),
            Reason.given("and 2 more"),
            more=0,
        ),
    },
    "merges": {
        "in the forge's own merge queue": Reason.of("in_forge_queue"),
        "the board is stopped; laneherd start continues it": Reason.of("board_stopped"),
    },
    "agents": {
        "stopped by owner": Reason.of("stopped_by", by="owner", kind="owner"),
        "stopped by coordinator ada": Reason.of("stopped_by", by="coordinator ada", kind="coordinator"),
        "stopped by lane 0a1b2c": Reason.of("stopped_by", by="lane 0a1b2c", kind="lane"),
    },
}
UNCODED = [
    "",
    "stopped by the end of job",
    "waits for P1 to be merged",
    "waits for job security",
    'run failed: exit code 1; quoted:\n> {"code": "paused"} 100% :id \\ \0 é',
    "merged as it was; ",
]


def migrated(place, name, rows, columns):
    """The columns of these rows of version 5, once the journal has been opened."""
    with closing(store_at(place)) as store, versions.transaction(store, writing=True) as (own, connection):
        store.prepare(own)
        versions.upgrade(connection, "5")
        (tables := MetaData()).reflect(connection, only=[name])
        ids = [f"{id:02}" if name in ("runs", "agents") else id for id in range(1, len(rows) + 1)]
        connection.execute(tables.tables[name].insert(), [{"id": id} | row for id, row in zip(ids, rows, strict=True)])
    with closing(Journal(place)) as journal, journal.read() as tx:
        return [row[1:] for row in sorted(getattr(tx, name).values(f"id {columns}"))]


@pytest.mark.parametrize("name", CODED)
def test_a_sentence_gets_its_code_or_stays_text_and_reads_the_same(place, name):
    expected = CODED[name] | {sentence: Reason.given(sentence) for sentence in UNCODED}
    rows = migrated(place, name, [{"reason": sentence} for sentence in expected], "reason")
    reasons = [Reason.model_validate(stored) for (stored,) in rows]
    assert reasons == list(expected.values())
    assert list(map(str, reasons)) == list(expected)


def test_a_merge_that_was_not_held_has_no_reason(place):
    [(stored,)] = migrated(place, "merges", [{"reason": None}], "reason")
    assert Reason.model_validate(stored) == Reason()


def test_the_state_of_an_agent_that_was_found_is_no_reason(place):
    rows = [("blocked", None), ("", None), ("it has left its pane", 1)]
    found = [{"origin": "found", "reason": reason, "closed": closed} for reason, closed in rows]
    after = [(state, str(Reason(**reason))) for state, reason in migrated(place, "agents", found, "pane_state reason")]
    assert after == [("blocked", ""), (None, ""), (None, "it has left its pane")]


def test_a_withdrawal_gets_its_code_and_an_answer_with_the_same_words_does_not(place):
    rows = [
        ("withdrawn", "its place on the board has changed"),
        ("withdrawn", "a new commit supersedes it"),
        ("rejected", "its place on the board has changed"),
    ]
    after = migrated(
        place, "requests", [{"state": state, "answer": said} for state, said in rows], "withdrawn_for answer"
    )
    assert [code for code, _ in after] == ["doubt_changed", None, None]
    assert [answer for _, answer in after] == [said for _, said in rows]


def test_the_plan_that_an_approval_showed_is_kept_for_its_ticket(place):
    shown = "Build T-1 by this plan?\nIts agent says, quoted:\n> 1. Dig\n>\n> > 2. Plant"
    request = RequestRecord(
        key="r/plan:0:0:0#plan", project="p", run="r", work=1, kind="approval", topic="plan", text=shown
    )
    migrated(place, "requests", [request.model_dump(exclude={"id"}, exclude_none=True)], "key")
    with closing(Journal(place)) as journal, journal.read() as tx:
        assert plan_of(tx, 1) == "1. Dig\n\n> 2. Plant"
