import asyncio

import httpx
import pytest

from laneherd.deployments import periodic
from laneherd.journal.db.errors import JournalUnavailable

pytestmark = pytest.mark.anyio


class Enough(BaseException):
    pass


@pytest.fixture
def pauses(monkeypatch):
    taken = []

    async def sleep(seconds):
        taken.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    return taken


def raising(*faults):
    """Each call raises the next, or returns for None."""
    left = [*faults, Enough()]

    def work():
        if fault := left.pop(0):
            raise fault

    return work


async def test_an_error_is_logged_and_the_work_goes_on_at_its_interval(pauses, caplog):
    work = raising(httpx.ConnectError("refused"), JournalUnavailable("disk full"), KeyError(), None)

    async def awaited():
        work()

    with pytest.raises(Enough):
        await periodic.every(30, awaited)
    assert pauses == [30] * 4
    assert caplog.messages == [
        "Prefect's server does not answer: ConnectError('refused')",
        "The journal cannot be used: disk full",
        "a loop of the engine raised, and goes on",
    ]


async def test_work_with_a_wake_up_pauses_only_after_an_error(pauses):
    asked = []

    async def at_once(longest):
        asked.append(longest)
        while True:
            yield

    with pytest.raises(Enough):
        await periodic.every(30, raising(None, None, KeyError(), None), or_on=at_once)
    assert (asked, pauses) == ([30, 30], [periodic.AFTER_A_FAULT])
