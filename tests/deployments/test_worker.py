from datetime import UTC, datetime
from uuid import UUID

from prefect.client.schemas.objects import FlowRun

from laneherd.deployments.worker import BACKLOG_PAUSE, next_look, next_to_take


def due(deployment, second, auto_scheduled=True):
    return FlowRun(
        name=f"{deployment}@{second}",
        flow_id=UUID(int=0),
        deployment_id=UUID(int=deployment),
        expected_start_time=datetime.fromtimestamp(second, UTC),
        next_scheduled_start_time=datetime.fromtimestamp(second, UTC),
        auto_scheduled=auto_scheduled,
    )


def test_a_backlog_collapses_and_is_taken_a_few_at_a_time_after_what_people_asked_for():
    backlog = [due(deployment, second + deployment) for second in (20, 10) for deployment in range(6, 0, -1)]
    asked = [due(1, 30, auto_scheduled=False), due(1, 31, auto_scheduled=False)]
    taken, missed = next_to_take([*backlog, *asked], lambda run: run.deployment_id == UUID(int=2))
    assert [run.name for run in taken] == ["1@30", "1@31", "1@21", "3@23", "4@24", "5@25"]
    assert [run.name for run in missed] == ["1@11", "3@13", "4@14", "5@15"]


def test_the_worker_looks_again_when_a_run_falls_due_and_shortly_for_one_that_had_to_wait():
    lefts = [[], [due(1, 115), due(2, 107)], [due(1, 115), due(2, 90)]]
    assert [next_look(left, 100) for left in lefts] == [None, 107, 100 + BACKLOG_PAUSE]
