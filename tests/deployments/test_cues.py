import asyncio
from types import SimpleNamespace

import pytest

from laneherd.deployments import cues


@pytest.mark.anyio
async def test_a_cue_is_followed_by_looks_at_doubling_pauses_up_to_the_longest(monkeypatch):
    pauses, timeout = [], asyncio.timeout
    monkeypatch.setattr(asyncio, "timeout", lambda seconds: pauses.append(seconds) or timeout(0))
    monkeypatch.setattr(cues, "time", SimpleNamespace(time=lambda: 0))
    cue = cues.Cue()
    looks = cue.looks(1.5)
    await anext(looks)
    await anext(looks)
    cue.give()
    for cue.due in (None, None, None, 0.1, 9, None):
        await anext(looks)
    assert pauses == [1.5, 1.5, 0.25, 0.5, 0.1, 1.5, 1.5]
