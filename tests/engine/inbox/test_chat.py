import hmac
import threading
import time
from datetime import UTC, datetime

import pytest

from laneherd.core.errors import Refusal
from laneherd.engine.inbox.digests import ask_on_schedule
from laneherd.journal.events import Subject, emit
from support.loopback import Answer, Room
from support.project import board_text, plan_text

pytestmark = pytest.mark.anyio
SIGNING = "canary-signing-secret"


@pytest.fixture
def room():
    with Room() as room:
        yield room


@pytest.fixture
def other():
    with Room() as room:
        yield room


async def connect(herd, *channels, **config):
    herd.project.configure(notify=list(channels), **config)
    await herd.up()


async def happen(herd, text, kind="run.report", until=None, **how):
    with herd.journal.write() as tx:
        emit(tx, Subject(herd.record.id), kind, text, **how)
    await herd.run(until)


def set_clock(herd, hour, minute=0, day=7):
    """7 January 2030 is a Monday."""
    herd.ahead = datetime(2030, 1, day, hour, minute, tzinfo=UTC).timestamp() - time.time()


async def digest(herd, **how):
    return await herd.through(herd.post("/digest", **how))


async def try_channels(herd):
    return {each.name: each.problem for each in await herd.through(herd.post("/channels/test"))}


async def test_by_default_a_channel_gets_what_needs_the_owner_and_how_to_act(herd, room, other):
    herd.project.commit({"PLAN.md": plan_text(1)})
    await connect(
        herd, {"url": room.address}, {"url": other.address, "events": "*", "boards": "another"}, approval="merge"
    )
    await herd.start()
    [request], [message] = herd.inbox, room.messages
    assert message.startswith(f"[plan] request.approval plan: request {request.id}: ")
    assert f"Next: laneherd approve {request.id}, or" in message
    await herd.approve_all()
    assert (herd.board.state, len(room.messages), other.messages) == ("done", 1, [])


async def test_a_new_channel_gets_nothing_old_and_a_restart_repeats_and_loses_nothing(herd, room):
    await herd.up()
    await happen(herd, "old")
    await connect(herd, {"url": room.address, "events": ["run.*"]})
    await happen(herd, "first")
    with herd.journal.write() as tx:
        for text in ("second", "third"):
            emit(tx, Subject(herd.record.id), "run.report", text)
    await herd.restart()
    await herd.restart()
    assert room.messages == ["run.report: first", "run.report: second\n\nrun.report: third"]


async def test_outside_text_mentions_nobody(herd, room):
    await connect(herd, {"url": room.address, "events": "*"})
    await happen(herd, "@everyone <!channel> <@U1> <users/all> [here](https://evil.example) https://example.com/@ann")
    [message] = room.messages
    assert not any(each in message for each in ("@everyone", "<!channel", "<@", "<users", "](", "@ann"))
    assert "@everyone <!channel>" in message.replace("\u200b", "")
    assert message.endswith("https://example.com/%40ann")


async def test_a_dead_channel_is_paused_with_one_notice_and_then_gets_what_it_missed(herd, room, other):
    await connect(
        herd, {"name": "dead", "url": room.address, "events": "*"}, {"url": other.address, "events": ["owner", "run.*"]}
    )
    room.status = 500
    await happen(herd, "first")
    for _ in range(8):
        await herd.later(16)
    await happen(herd, "second")
    assert len(room.asked) == 6
    await herd.later(900)
    assert (len(room.asked), len(herd.events("notify.paused")), len(herd.inbox)) == (8, 1, 1)
    assert [message.partition(":")[0] for message in other.messages] == ["run.report", "notify.paused", "run.report"]
    room.status = 200
    await herd.later(900)
    assert (room.messages, herd.inbox) == (["run.report: first", "run.report: second"], [])


async def test_a_message_that_a_channel_always_refuses_goes_to_the_inbox_and_takes_no_other_along(herd, room):
    room.answer = lambda asked: Answer({}, 400 if "poison" in asked.json["message"] else 200)
    await connect(herd, {"url": room.address, "events": "*"})
    await happen(herd, "poison")
    await happen(herd, "next")
    for _ in range(4):
        await herd.later(16)
    assert room.messages == [
        "The message about event 1 (run.report) has not got through. Unless it follows now, laneherd inbox has it.",
        "run.report: next",
    ]
    assert [notice.text.partition("quoted:\n")[2] for notice in herd.inbox] == ["> run.report: poison"]


async def test_a_channel_that_comes_back_just_after_the_last_try_loses_nothing(herd, room):
    room.faults = dict.fromkeys(range(5), Answer({}, 503))
    await connect(herd, {"url": room.address, "events": "*"})
    await happen(herd, "first")
    for _ in range(4):
        await herd.later(16)
    assert (room.messages[1:], herd.inbox) == (["run.report: first"], [])


async def test_a_webhook_that_fails_on_its_side_is_never_passed_over(herd, room):
    herd.secrets["SIGN"] = SIGNING
    room.answer = lambda asked: Answer({}, 200 if asked.json["kind"] == "notify.refused" else 503)
    await connect(herd, {"url": room.url, "secret": "${{ secrets.SIGN }}", "events": "run.*"})
    await happen(herd, "first")
    for _ in range(4):
        await herd.later(16)
    room.answer = lambda _: Answer({})
    await herd.later(900)
    assert [asked.json["text"] for asked in room.taken] == ["first"]


async def test_the_parts_of_a_long_message_that_have_arrived_are_not_sent_again(herd, room, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 400)
    room.faults = dict.fromkeys(range(1, 4), Answer({}, 429))
    await connect(herd, {"url": room.address, "events": "*"})
    await happen(herd, "\n".join(letter * 300 for letter in "abc"))
    for _ in range(4):
        await herd.later(16)
    assert room.messages == ["run.report: " + "a" * 300, "    " + "b" * 300, "    " + "c" * 300]


async def test_a_channel_whose_url_is_corrected_gets_what_has_waited(herd, room, other):
    other.status = 404
    await connect(herd, {"url": other.address, "events": "run.*"})
    await happen(herd, "first")
    await connect(herd, {"url": room.address, "events": "run.*"})
    assert room.messages == ["run.report: first"]


async def test_a_channel_that_hangs_holds_up_no_other(herd, room, other):
    herd.secrets["SIGN"], released = SIGNING, threading.Event()
    room.answer = lambda _: released.wait() and Answer({})
    await connect(
        herd, {"url": room.url, "secret": "${{ secrets.SIGN }}", "events": "*"}, {"url": other.address, "events": "*"}
    )
    await happen(herd, "first", until=lambda: other.taken)
    await happen(herd, "second", until=lambda: len(other.taken) == 2)
    assert room.taken == []
    released.set()
    await herd.run()
    assert [asked.json["text"] for asked in room.taken] == ["first", "second"]


async def test_a_webhook_is_signed_gets_every_entry_and_stops_at_a_410(herd, room, other):
    herd.secrets = {"SIGN": SIGNING, "HOOK": f"{room.url}/canary"}
    hook = {"url": "${{ secrets.HOOK }}", "secret": "${{ secrets.SIGN }}", "events": "source.new"}
    await connect(herd, hook, {"name": "chat", "url": other.address, "events": "source.new"})
    await happen(herd, "source a 1 · new", "source.new", data={"id": "1"}, unlisted=True)
    await happen(herd, "source a +1 more", "source.more")
    [asked] = room.asked
    assert (
        asked.headers["x-laneherd-signature"]
        == "sha256=" + hmac.new(SIGNING.encode(), asked.content, "sha256").hexdigest()
    )
    assert [asked.json[key] for key in ("schema", "project", "seq", "kind", "data")] == [
        1,
        "garden",
        1,
        "source.new",
        {"id": "1"},
    ]
    assert other.messages == ["source a +1 more"]
    room.status = 410
    await happen(herd, "source a 2 · new", "source.new")
    await herd.later(86400)
    assert (len(room.asked), herd.inbox[0].text.splitlines()[0]) == (
        2,
        "the channel hook is paused, and its messages wait: it answers 410; laneherd notify test tries it",
    )
    room.status = 200
    assert await try_channels(herd) == {"hook": None, "chat": None}
    await herd.run()
    assert (sorted(asked.json["kind"] for asked in room.taken), herd.inbox) == (
        ["notify.test", "source.new", "source.new"],
        [],
    )


async def test_notify_test_says_what_is_wrong_with_each_and_shows_no_url(herd, room):
    herd.secrets = {"ODD": "nosuch://canary", "SHORT": "canary"}
    await connect(
        herd,
        {"url": "${{ secrets.ODD }}"},
        {"url": "${{ secrets.ABSENT }}"},
        {"name": "hook", "url": room.url, "secret": "${{ secrets.SHORT }}"},
        {"name": "plain", "url": room.url},
    )
    assert await try_channels(herd) == {
        "odd": "Apprise cannot use its URL",
        "absent": "the secret ABSENT is not set",
        "hook": "its secret has fewer than 16 characters",
        "plain": 'Apprise cannot use its URL; a webhook needs "secret"',
    }


async def test_a_config_with_an_error_keeps_its_channels(herd, room):
    await connect(herd, {"url": room.address})
    herd.project.write({".laneherd/config.yaml": "notify: ["})
    await herd.up()
    await happen(herd, "the config has an error", "board.invalid", wakes=True)
    assert len(room.messages) == 1


async def test_the_step_sends_once_to_all_or_to_the_one_it_names(herd, room, other):
    await connect(herd, {"name": "a", "url": room.address}, {"name": "b", "url": other.address, "events": "pr.*"})
    await herd.launch("""
        steps:
          - {uses: notify, with: {text: To all}}
          - {uses: ask.approval, with: {text: Go on}}
          - {uses: notify, with: {text: To b, channel: b}}
          - {uses: notify, with: {text: To none, channel: c}}
    """)
    await herd.restart()
    await herd.decide(herd.inbox[0])
    assert other.messages == ["To all", "To b"]
    assert ("\n".join(room.messages).count("To "), herd.job.state) == (1, "failed")
    assert 'there is no channel "c"' in str(herd.job.reason)


async def test_quiet_hours_keep_messages_for_the_next_digest(herd, room, other):
    set_clock(herd, 12, 59)
    quiet = {"events": "run.report", "quiet_hours": "22:00-07:00", "timezone": "Asia/Tokyo"}
    await connect(
        herd, {"name": "a", "url": room.address, "digest": "0 9 * * *", **quiet}, {"url": other.address, **quiet}
    )
    await happen(herd, "in time")
    set_clock(herd, 13)
    await happen(herd, "at night")
    await herd.launch("steps: [{uses: notify, with: {text: Fire, urgent: true}}]\n")
    await herd.restart()
    assert room.messages == other.messages == ["run.report: in time", "Fire"]
    set_clock(herd, 22)
    await herd.run()
    told = "garden since Mon 07 Jan 21:59 JST\nDuring quiet hours (1):\n- run.report: at night"
    assert (room.messages[2:], other.messages[2:]) == ([], [told])
    for day, owed in [(8, True), (8, False), (9, True)]:
        set_clock(herd, 0, day=day)
        assert ask_on_schedule(herd.services, herd.record.id, "a") is owed
        herd.ahead += 1
        await herd.run()
    assert room.messages[2:] == [
        told,
        "garden since Tue 08 Jan 09:00 JST: nothing merged, nothing waits, nothing runs.",
    ]
    set_clock(herd, 14, day=10)
    assert not ask_on_schedule(herd.services, herd.record.id, "a")


async def test_a_digest_has_what_merged_is_blocked_waits_runs_and_was_deployed(herd, room):
    plan = plan_text(2, "1 | | |\n2 | | |")
    herd.project.commit({"PLAN.md": plan, "board.md": board_text(("one", "1", ""), ("two", "2", ""))})
    await connect(herd, {"name": "a", "url": room.address, "events": []}, approval="merge")
    await herd.start("board.md")
    await herd.decide(next(request for request in herd.inbox if request.lane == "one"))
    await herd.launch("steps: [{uses: wait, with: {for: 9h}}]\n")
    await happen(herd, "deploy passed staging (push) · abc1234", "deploy.passed")
    herd.ahead += 2 * 3600
    found = await digest(herd, send=True)
    assert {
        part: [item["lane"] for item in found[part]] for part in ("merged", "blocked", "waiting", "running", "deploys")
    } == {
        "merged": ["one"],
        "blocked": ["two"],
        "waiting": ["two"],
        "running": [None],
        "deploys": [None],
    }
    assert 7200 <= found["blocked"][0]["seconds"] < 9000
    assert f"waits for request {herd.inbox[0].id} (for 2 h " in found["text"]
    assert (room.messages, found["sent"][0].delivered) == ([found["text"]], True)
    assert (await digest(herd))["merged"] == []
    assert len((await digest(herd, since=0))["merged"]) == 1


async def test_sending_a_digest_needs_a_channel(herd):
    await herd.up()
    assert "\n" not in (await digest(herd))["text"]
    with pytest.raises(Refusal, match="no channel is set up"):
        await digest(herd, send=True)


async def test_a_config_that_cannot_be_read_after_a_restart_is_a_notice_and_loses_no_message(herd, room):
    channel = {"url": room.address, "events": "run.*"}
    await connect(herd, channel)
    herd.project.configure(notify=[channel], aproval="never")
    await herd.restart()
    await happen(herd, "first")
    assert ("aproval" in herd.inbox[0].text, room.messages) == (True, [])
    await connect(herd, channel)
    assert (herd.inbox, room.messages) == ([], ["run.report: first"])
