import pytest

from laneherd.adapters.system.crash_loop import CrashLoop
from laneherd.engine.inbox.restarts import keep_alarm_channels, record_restarts
from support.loopback import Room

pytestmark = pytest.mark.anyio


async def test_each_restart_and_a_crash_loop_are_recorded_once_and_chat_hears_of_the_loop_no_second_time(herd):
    with Room() as room:
        herd.project.configure(notify=[{"url": room.address, "events": "engine.*"}])
        await herd.up()
        CrashLoop(0, "the engine crashed").write(herd.services.home)
        record_restarts(herd.services, [])
        record_restarts(herd.services, ["hung", "ended"])
        await herd.run()
    told = [event.text.partition(", and")[0] for event in herd.events() if event.kind.startswith("engine.")]
    assert told == ["earlier, the engine crashed", "the engine hung", "the engine ended"]
    assert ("the engine hung" in "".join(room.messages), "crashed" in "".join(room.messages)) == (True, False)


async def test_the_channels_for_a_crash_loop_are_handed_over_at_once_and_outlast_a_broken_config(herd):
    services, copies = herd.services, []
    services.keep = lambda: copies.append((len(services.environments), dict(services.alarm_channels)))
    herd.project.configure(notify=[{"url": "${{ secrets.ROOM }}", "events": []}])
    await herd.up()
    herd.project.write({".laneherd/config.yaml": "notify: ["})
    keep_alarm_channels(services, herd.record.id)
    for environments, channels in (copies[0], copies[-1]):
        assert (environments, [each.url for each in channels[herd.record.id][1]]) == (1, ["${{ secrets.ROOM }}"])
