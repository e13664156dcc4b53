"""The disk is full when a step wants to write to a child's directory."""

import errno

import pytest

from laneherd.adapters.process.children import Child

pytestmark = pytest.mark.anyio


async def test_the_step_waits_and_then_goes_on_by_itself(herd, project):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    project.script("print('Dug')")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Child, "_publish", no_room)
        await herd.launch("steps: [{uses: agent.prompt, with: {prompt: Dig}}]\n")
    assert (herd.job.state, herd.inbox) == ("parked", [])
    await herd.later(30)
    assert (herd.job.state, project.prompts()) == ("completed", ["Dig"])
