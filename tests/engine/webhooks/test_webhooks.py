"""Deliveries over a real socket, to an engine whose schedules never fire."""

import asyncio
import hmac
import json
import socket
from itertools import count
from types import SimpleNamespace

import pytest

from laneherd.adapters.http import receiver
from laneherd.adapters.system.ports import is_taken, unused_port
from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from laneherd.core.webhooks.pace import BURST, GAP, SUSTAINED
from laneherd.engine.sources.poll import poll_source
from laneherd.engine.tickets import poll as ticket_poll
from laneherd.engine.webhooks.listener import SECRET_AGE, WebhookListener
from laneherd.engine.webhooks.status import webhook_findings
from laneherd.journal.due import Job
from laneherd.ui.cli.commands.webhooks import _status_text, webhooks
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401
from support.tracker_boards import LinearBoard
from support.trackers import TOKEN, Linear

pytestmark = pytest.mark.anyio

SECRET = "canary-5d1c-webhook"
CANARY = "canary-in-the-body"
HEADERS = {"github": "X-Hub-Signature-256: sha256=", "gitea": "X-Gitea-Signature: ", "linear": "Linear-Signature: "}


class Hooks:
    def __init__(self, herd):
        self.herd, self.port, self.numbers = herd, unused_port(), count()
        herd.secrets["HOOK"] = SECRET
        # Only the test moves it, so the pace of reads does not depend on the machine's.
        began = herd.journal.clock()
        herd.journal.clock = lambda: began + herd.ahead
        self.listener = WebhookListener(herd.services)

    def section(self, *senders):
        return {"port": self.port} | dict.fromkeys(senders, "${{ secrets.HOOK }}")

    async def open(self, *senders):
        self.herd.project.configure(webhooks=self.section(*senders))
        await self.herd.up()
        await self.listener.look()

    async def send(self, data):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        writer.write(data)
        answer = await reader.read()
        writer.close()
        assert answer.endswith(b"\r\n\r\n"), "no answer has a body"
        return int(answer.split()[1])

    async def deliver(self, sender="linear", secret=SECRET, body=None, repository=None, path="/"):
        about = {"repository": {"full_name": repository}} if repository else {}
        body = body or json.dumps({"text": CANARY, "number": next(self.numbers), **about}).encode()
        signature = HEADERS[sender] + hmac.new(secret.encode(), body, "sha256").hexdigest()
        head = f"POST {path} HTTP/1.1\r\nHost: hooks.example.com\r\n{signature}\r\nContent-Length: {len(body)}\r\n\r\n"
        status = await self.send(head.encode() + body)
        await self.listener.look()
        return status

    async def later(self, seconds):
        self.herd.ahead += seconds
        await self.listener.look()

    async def text(self):
        return _status_text(await self.herd.get("/webhooks"))

    async def refusals(self):
        return {each.fault: each.number for each in (await self.herd.get("/webhooks")).refused}


@pytest.fixture
async def hooks(herd):
    yield (hooks := Hooks(herd))
    herd.services.webhooks.clear()
    await hooks.listener.look()


@pytest.fixture
def linear(project):
    with Linear(2) as linear:
        project.env["TOKEN"] = TOKEN
        project.source(**linear.source)
        yield linear


async def test_the_port_is_open_only_while_the_config_names_a_sender(hooks, herd):
    await hooks.open()
    assert not is_taken(hooks.port) and await herd.get("/webhooks") is None
    await hooks.open("github")
    [server] = (each._server for each in hooks.listener._receivers.values())
    assert [each.getsockname() for each in server.sockets] == [("127.0.0.1", hooks.port)]
    assert "HOOK" in herd.services.checkout(herd.record.id).config().secrets
    with pytest.raises(Refusal, match="lane"):
        await herd.get("/webhooks", Caller("lane"))
    await hooks.open()
    assert not is_taken(hooks.port)


async def test_a_secret_that_is_written_out_is_refused_unseen(hooks, herd, project):
    await hooks.open("github")
    project.configure(webhooks={"github": SECRET})
    with pytest.raises(Refusal, match="does not belong in a file") as refusal:
        await herd.get("/webhooks")
    assert SECRET not in refusal.value.cause


async def test_a_delivery_has_the_forge_read_and_leaves_no_trace(hooks, hub, herd, caplog):
    caplog.set_level("DEBUG")
    hub.configure(webhooks=hooks.section("github", "gitea"))
    await herd.start()
    await hooks.listener.look()
    hub.stage.check(hub.head(), "test", "green")
    assert await hooks.deliver("github", repository="acme/another") == 200
    assert await hooks.deliver("gitea", repository=hub.stage.site.repo) == 200
    assert herd.due() == []
    assert await hooks.deliver("github", repository=hub.stage.site.repo.upper(), path="/behind/a/proxy") == 200
    assert herd.due() == [Job("watch", herd.record.id)]
    await herd.run()
    assert herd.events("pr.checks_passed")
    text = await hooks.text()
    assert "GitHub: 1 delivery accepted, 1 about nothing that is read here" in text
    assert f"read the forge ({hub.stage.site.repo})" in text and f"http://127.0.0.1:{hooks.port}" in text
    files = [file for file in herd.services.home.path.rglob("*") if file.is_file()]
    kept = b"".join([*(file.read_bytes() for file in files), caplog.text.encode(), text.encode()])
    assert herd.services.home.journal in files
    assert [word for word in (CANARY, SECRET, "acme/another") if word.encode() in kept] == []


async def test_what_is_not_signed_with_the_secret_reads_nothing_and_is_explained(hooks, herd, linear):
    del herd.secrets["HOOK"]
    await hooks.open("linear")
    assert await hooks.deliver(secret="") == 401
    assert "laneherd secret set HOOK" in await hooks.text()
    herd.secrets["HOOK"] = f"{SECRET}\n"
    await hooks.later(SECRET_AGE + 1)
    assert await hooks.deliver(secret="guessed") == await hooks.deliver("github") == 401
    assert await hooks.send(b"POST / HTTP/1.1\r\nHost: h\r\n\r\n") == 401
    assert herd.due() == []
    assert await hooks.refusals() == {"no secret": 1, "wrong signature": 1, "unexpected": 1, "unsigned": 1}
    assert "the config has no webhooks.github" in await hooks.text()
    assert [each.level for each in await webhook_findings(herd.services, herd.record.id)] == ["warning"]
    assert await hooks.deliver() == 200 and herd.due()
    assert [each.level for each in await webhook_findings(herd.services, herd.record.id)] == ["ok"]


async def test_the_port_serves_no_page_and_bounds_what_it_takes(hooks, monkeypatch):
    await hooks.open("linear")
    assert await hooks.send(b"GET /board HTTP/1.1\r\nHost: h\r\n\r\n") == 405
    assert await hooks.send(b"\x16\x03\x01 no HTTP\r\n\r\n") == 400
    assert await hooks.send(b"POST / HTTP/1.1\r\nHost: h\r\nX: " + b"x" * 100_000) == 400
    assert await hooks.deliver(body=b" " * receiver.MAX_BODY) == 200
    assert await hooks.deliver(body=b" " * (receiver.MAX_BODY + 1)) == 413
    monkeypatch.setattr(receiver, "MAX_BODY", 5)
    chunked = b"POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n"
    assert await hooks.send(chunked + b"3\r\nabc\r\n" * 2) == 413
    monkeypatch.setattr(receiver, "PATIENCE", 0.05)
    assert await hooks.send(b"POST / HT") == await hooks.send(chunked) == 408
    assert await hooks.refusals() == {"malformed": 2, "too large": 2, "too slow": 2}


async def test_idle_connections_give_way_to_a_delivery(hooks, monkeypatch):
    monkeypatch.setattr(receiver, "PATIENCE", 600)
    await hooks.open("linear")
    idle = [await asyncio.open_connection("127.0.0.1", hooks.port) for _ in range(receiver.MAX_CONNECTIONS)]
    assert await hooks.deliver() == 200
    assert await idle[0][0].read() == b""
    for _, writer in idle:
        writer.close()


async def test_a_port_that_is_taken_is_told_and_opened_once_it_is_free(hooks, herd):
    with socket.create_server(("127.0.0.1", hooks.port)):
        await hooks.open("linear")
        [finding] = await webhook_findings(herd.services, herd.record.id)
        assert "cannot be opened: Address already in use" in finding.text
    await hooks.listener.look()
    assert await hooks.deliver() == 200 and (await herd.get("/webhooks")).problem is None


async def test_nobody_is_told_to_point_a_tunnel_at_the_port_of_another_program(hooks, herd, project, capsys):
    await hooks.open()
    with socket.create_server(("127.0.0.1", hooks.port)):
        project.configure(webhooks=hooks.section("linear"))
        status = await herd.get("/webhooks")
    with pytest.raises(Refusal, match="cannot be opened: Address already in use"):
        webhooks(SimpleNamespace(get_here=lambda _: status))
    assert "tunnel" not in capsys.readouterr().out


async def test_a_flood_is_read_at_a_bounded_pace_and_its_last_change_is_not_lost(hooks, herd, linear):
    await hooks.open("linear")
    before = len(linear.asked)
    for _ in range(3 * BURST):
        await hooks.later(GAP / 2 + 0.01)
        await herd.run()
        await hooks.deliver()
    await herd.run()
    assert len(linear.asked) - before == BURST + 1
    linear.tickets[0].say("Rita", "Deeper.")
    await hooks.deliver()
    assert herd.due() == []
    await hooks.later(SUSTAINED)
    await herd.run()
    assert len(herd.events("source.changed")) == 1


async def test_a_delivery_that_is_sent_again_reads_nothing(hooks, herd, linear):
    await hooks.open("linear")
    await hooks.deliver(body=b"{}")
    await herd.run()
    await hooks.later(SUSTAINED)
    assert await hooks.deliver(body=b"{}") == 200 and herd.due() == []
    assert "1 delivery accepted, 1 sent again" in await hooks.text()


@pytest.mark.parametrize("is_scheduled", [True, False])
async def test_a_delivery_during_the_read_of_a_source_has_it_read_again(hooks, herd, linear, is_scheduled):
    await hooks.open("linear")
    if not is_scheduled:
        await hooks.deliver()
    loop, answer = asyncio.get_running_loop(), linear.answer

    def overtaken(asked):
        linear.answer, stale = answer, answer(asked)
        linear.tickets[0].say("Rita", "Deeper.")
        herd.ahead += SUSTAINED
        asyncio.run_coroutine_threadsafe(hooks.deliver(), loop).result()
        return stale

    linear.answer = overtaken
    await poll_source(herd.services, herd.record.id, "tickets")
    assert herd.events("source.changed") == []
    await hooks.listener.look()
    await herd.run()
    assert len(herd.events("source.changed")) == 1


async def test_a_tracker_board_is_read_at_once_and_again_for_a_delivery_meanwhile(hooks, herd, project, monkeypatch):
    with LinearBoard() as linear:
        linear.board(project, keep_running=True)
        linear.add(1, labels=[])
        await hooks.open("linear")
        await herd.start(".laneherd/boards/shop.yaml", proof=False)
        linear.add(2, labels=[])
        await herd.tick()
        assert [*herd.services.backlog_snapshots[herd.board_id].tickets] == ["SHOP-1"]
        read = ticket_poll.read_backlog

        async def overtaken(*args):
            monkeypatch.setattr(ticket_poll, "read_backlog", read)
            stale = await read(*args)
            linear.add(3, labels=[])
            herd.ahead += GAP + 1
            await hooks.deliver()
            return stale

        monkeypatch.setattr(ticket_poll, "read_backlog", overtaken)
        await hooks.deliver()
        await herd.run()
        assert [*herd.services.backlog_snapshots[herd.board_id].tickets] == ["SHOP-1", "SHOP-2", "SHOP-3"]
        asked = len(linear.asked)
        await herd.tick()
        assert len(linear.asked) == asked
