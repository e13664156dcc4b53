import asyncio

import pytest

from laneherd.deployments import cues


@pytest.mark.anyio
async def test_a_cue_is_followed_by_looks_at_doubling_pauses_up_to_the_longest(monkeypatch):
    pauses, timeout = [], asyncio.timeout
    monkeypatch.setattr(asyncio, "timeout", lambda seconds: pauses.append(seconds) or timeout(0))
    cue = cues.Cue(1.5)
    await cue.wait()
    cue.give()
    for at_most in (None, None, None, 0.1, 9, None):
        await cue.wait(at_most)
    assert pauses == [1.5, 1.5, 0.25, 0.5, 0.1, 1.5, 1.5]
