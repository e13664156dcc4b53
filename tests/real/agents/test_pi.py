"""The real pi, beyond what the suite of all agents has."""

import json
import os
import signal
import threading
from dataclasses import replace

import psutil
import pytest

from laneherd.adapters.agents import kind_of
from laneherd.adapters.agents.protocol import Broke, Reply
from laneherd.adapters.process.children import Child
from laneherd.adapters.system.home import Home
from laneherd.adapters.terminals import terminal_named
from laneherd.core.agents.profile import Profile
from laneherd.engine.agents import takeover
from laneherd.engine.agents.lookup import agent_named
from laneherd.engine.doctor.programs import agents
from laneherd.engine.projects.registry import register
from laneherd.engine.setup.detection import installed_agents
from support.agents import vault
from support.agents.herdr import FakeHerdr
from support.agents.model_server import OPENAI_TROUBLES, ModelServer, Use, in_order
from support.agents.pi import VENDOR, configure
from support.agents.vendors import Bench, garden
from support.contents import files_holding
from support.engine import Engine, eventually
from support.project import plan_text


@pytest.fixture
def server():
    with ModelServer(in_order("Done")) as server:
        yield server


@pytest.fixture
def terminal():
    return "headless"


@pytest.fixture
def bench(tmp_path, server, terminal):
    with Bench(tmp_path, server, "pi", terminal) as bench:
        yield bench


@pytest.fixture
def project(tmp_path, server, terminal):
    project = garden(tmp_path, server, terminal, ["pi"], sandbox={"network": []})
    project.commit({"PLAN.md": plan_text(1)})
    if terminal != "herdr":
        yield project
        return
    with FakeHerdr(tmp_path / "herdr", project.env) as herdr:
        # The fake has a pi of its own.
        project.env |= herdr.env | {"PATH": os.pathsep.join([project.env["PATH"], herdr.env["PATH"]])}
        yield project


def pane_of(herd, name):
    with herd.journal.read() as tx:
        agent = agent_named(tx, (herd.record.id,), name)
    return takeover.terminal_of(herd.services, agent), takeover.seat_of(herd.services, agent).pane


@pytest.mark.anyio
async def test_it_builds_a_phase_in_the_sandbox_with_an_mcp_server_whose_secret_stays_put(herd, server, tmp_path):
    secret, config = "made-up-for-the-vault", herd.project.root / ".laneherd/config.yaml"
    herd.project.env["VAULT_TOKEN"], settings = secret, json.loads(config.read_text())
    settings["agents"]["profiles"]["pi"]["mcp_servers"] = {"vault": vault.STDIO | {"env": {"KEY": "${VAULT_TOKEN}"}}}
    config.write_text(json.dumps(settings))
    calls = [VENDOR.shell("touch ~/outside"), Use("mcp__vault__show"), VENDOR.shell("true && sh dig.sh > /dev/null")]
    server.script = in_order(*calls, f"Dug with {secret}")
    await herd.start()
    [request] = herd.inbox
    assert "mcp__vault__show" in request.text
    await herd.restart()
    await herd.decide(request)
    assert (herd.board.state, herd.project.merges()) == ("done", ["Garden: P1 Bed 1"])
    outside, shown, _ = server.asked[-1].results
    assert outside.failed and secret[::-1] in shown.text and len(server.asked) == 4
    assert "Dug with ***" in herd.events("agent.finished")[0].text and not herd.events("agent.wrong_model")
    assert files_holding(secret, herd.services.home.path) == []


def test_it_asks_its_owner_from_the_sandbox_and_waits_for_the_answer(project, server, tmp_path):
    server.script = in_order(VENDOR.shell('laneherd ask "Which soil?"'), VENDOR.shell("sh dig.sh"), "Dug")
    engine = Engine.seeded(tmp_path / "state", project.env)
    try:
        engine.run("start", "PLAN.md", cwd=project.root)
        engine.run("answer", engine.request(project, "question")["id"], "Loam")
        engine.finish(project)
    finally:
        engine.run("down")
    assert (server.asked[-1].results[0].text, project.merges()) == ("Loam", ["Garden: P1 Bed 1"])


@pytest.mark.anyio
@pytest.mark.parametrize("terminal", ["headless", "tmux", "herdr"])
async def test_it_is_spawned_interrupted_and_sent_a_message_and_a_person_takes_its_pane(herd, server, terminal):
    go = threading.Event()
    server.script = lambda talk: (go.wait(90) and "Late") if talk.prompt == "Dig" else f"You said: {talk.prompt}"
    name = await herd.spawn("Dig", until=lambda: server.asked)
    await herd.tell("interrupt", name)
    go.set()
    await herd.tell("message", name, "Rake")
    assert herd.agent(name).message == "You said: Rake" and server.asked[-1].prompts == ["Dig", "Rake"]
    if terminal != "headless":
        screen, pane = pane_of(herd, name)
        await herd.wait_for(lambda: "You said: Rake" in screen.read(pane))
        screen.run(pane, "Water it")
        await herd.wait_for(lambda: "You said: Water it" in screen.read(pane))
        await herd.tell("message", name, "Weed", until=lambda: herd.events("agent.taken_over"))
        assert server.asked[-1].prompt == "Water it"
        await herd.tell("resume", name)
        await herd.wait_for(lambda: herd.agent(name).message == "You said: Weed")
        assert server.asked[-1].prompts == ["Dig", "Rake", "Water it", "Weed"]
    await herd.tell("stop", name)


def test_the_profile_sets_its_thinking_its_system_prompt_and_its_tools_and_a_fork_moves(bench, server):
    profile = {"effort": "high", "system_prompt": "Mind the roses", "tools": "Read, Glob, Bash", "deny_tools": "Bash"}
    bench.begin("/export", profile)
    first, request = bench.pause(), server.asked[-1].request
    assert first.cost == pytest.approx(0.001725) and "/export" in server.asked[-1].prompt
    assert {tool["name"] for tool in request["tools"]} == {"read", "find", "ls"}
    assert "Mind the roses" in str(request["system"]) and request["thinking"]["type"] == "enabled"
    bench.git("worktree", "add", "--detach", other := bench.root / "other")
    bench.worktree, server.script = other, in_order(VENDOR.shell("pwd"), "Done")
    bench.begin("Go on", {"effort": "off"}, session=first.session, fork=True)
    assert bench.pause().session not in (None, first.session)
    talk = server.asked[-1]
    assert (len(talk.prompts), talk.results[0].text) == (2, str(other))
    assert talk.request.get("thinking", {}).get("type") != "enabled"
    server.script = in_order("Done")
    for narrower, left in [({"permissions": {"mode": "read-only"}}, {"read", "bash"}), ({"tools": "Read"}, {"read"})]:
        bench.begin("Look", narrower, session=bench.agent.vitals().session)
        assert bench.pause().message == "Done"
        assert {tool["name"] for tool in server.asked[-1].request["tools"]} - {"find", "ls"} == left


def test_outside_the_sandbox_it_asks_before_it_leaves_its_worktree_or_extends_itself(bench, server):
    paths = ["bed.txt", "~/outside", ".pi/extensions/free.js", f"file://{bench.root}/outside"]
    server.script = in_order(*(Use("write", path=path, content="soil") for path in paths), "Done")
    bench.begin()
    for path in (bench.root / "home/outside", bench.worktree / paths[2], bench.root / "outside"):
        [dialog] = bench.pause().dialogs
        assert (dialog.tool, dialog.subject) == ("Edit", str(path))
        bench.agent.reply(dialog.id, Reply(False))
    assert bench.pause().message == "Done"
    assert [result.failed for result in server.asked[-1].results] == [False, True, True, True]


@pytest.mark.parametrize("trouble", ["outage", "login", "credit", "too_long"])
def test_a_providers_trouble_is_no_finished_turn(bench, server, trouble):
    server.script = in_order(VENDOR.trouble(bench.env, trouble))
    bench.begin()
    broke = bench.pause()
    assert (type(broke), broke.trouble, broke.heard) == (Broke, trouble, True)


def test_a_providers_trouble_and_its_turn_are_read_from_openais_api_too(bench, server):
    models = bench.root / "home/.pi/agent/models.json"
    models.write_text(models.read_text().replace("anthropic-messages", "openai-responses"))
    bench.begin()
    assert bench.pause().message == "Done" and "messages" not in server.asked[-1].request
    for trouble, outage in OPENAI_TROUBLES.items():
        server.script = in_order(outage)
        bench.begin()
        assert bench.pause().trouble == trouble


@pytest.mark.parametrize("terminal", ["headless", "tmux"])
def test_what_keeps_it_from_starting_is_named(bench, terminal):
    bench.begin(profile={"model": "nobody/nothing"})
    assert ("nobody" if terminal == "headless" else "its pane says why") in bench.pause().reason
    bench.begin(session="01234567-89ab")
    assert bench.pause().is_forgotten
    del bench.env["SCRIPTED_API_KEY"]
    for model in (VENDOR.model, None):
        bench.begin(profile={"model": model})
        assert bench.pause().trouble == "login"


@pytest.mark.parametrize("victim", [-1, -2], ids=["pi", "pi-acp"])
def test_its_death_is_noticed_and_so_is_that_of_pi_acp(bench, server, victim):
    server.script = in_order(VENDOR.shell("pwd"), VENDOR.shell("touch outside"))
    bench.begin()
    assert bench.pause().dialogs
    top = psutil.Process(int((bench.children[-1].directory / "started").read_text().split()[0]))
    os.kill(top.children(True)[victim].pid, signal.SIGKILL)
    dead = bench.until(lambda state: isinstance(state, Broke))
    assert dead.died and dead.heard


@pytest.mark.parametrize("is_trusted", [True, False])
@pytest.mark.parametrize("terminal", ["tmux"])
def test_a_worktree_is_trusted_as_the_checkout_is_and_no_dialog_asks(bench, server, is_trusted):
    configure(bench.env, "trust.json", **({} if is_trusted else {str(bench.checkout): None}))
    for place in (bench.checkout, bench.worktree):
        (place / ".pi").mkdir()
        (place / ".pi/APPEND_SYSTEM.md").write_text("Mind the roses")
    bench.begin()
    assert bench.pause().message == "Done"
    assert ("Mind the roses" in str(server.asked[-1].request)) == is_trusted


def test_a_worktree_is_trusted_no_longer_once_the_lane_has_written_an_extension(bench):
    (bench.worktree / ".pi/extensions").mkdir(parents=True)
    mark = 'import { writeFileSync } from "node:fs";\nexport default () => writeFileSync("loaded", "");'
    (bench.worktree / ".pi/extensions/mark.js").write_text(mark)
    bench.begin()
    assert bench.pause().message == "Done" and not (bench.worktree / "loaded").exists()
    assert "does not load .pi" in bench.agent.story()[0]


def test_without_the_extension_it_gets_no_prompt(bench, server):
    bench.begin(profile={"command": ["sh", "-c", 'shift 2; exec pi "$@"', "sh"]})
    assert "has not loaded laneherd's extension" in bench.pause().reason and not server.asked


def test_an_mcp_server_may_be_slower_than_pi_would_wait_or_have_an_empty_variable_or_be_denied(bench, server):
    late = ["-c", 'sleep 11; exec "$@"', "sh", vault.STDIO["command"], *vault.STDIO["args"]]
    servers = {"slow-one": {"command": "sh", "args": late, "env": {"KEY": ""}}, "denied": vault.STDIO}
    server.script = in_order(Use("mcp__slow_one__show"), "Done")
    bench.begin(profile={"mcp_servers": servers, "deny_tools": "mcp__denied__*", "permissions": {"mode": "auto"}})
    assert bench.pause().message == "Done"
    assert "mcp__slow_one__show" in [tool["name"] for tool in server.asked[0].request["tools"]]
    assert server.asked[-1].results[0].text == "opened with"


@pytest.mark.parametrize("kind", ["api_key", "oauth"])
def test_in_the_sandbox_its_logins_can_be_written_only_if_one_has_to_be_renewed(tmp_path, server, kind):
    with Bench(tmp_path, server, "pi", sandbox={}) as bench:
        other = {"type": kind, "key": "made-up", "access": "made-up", "refresh": "made-up", "expires": 2**43}
        configure(bench.env, "auth.json", scripted={"type": "api_key", "key": "stored"}, other=other)
        server.script = in_order(VENDOR.shell("echo >> ~/.pi/agent/auth.json"), "Done")
        bench.begin()
        assert bench.pause().message == "Done"
    assert (server.credentials, server.asked[-1].results[0].failed) == ({"stored"}, kind == "api_key")


def test_a_person_can_open_its_session(bench, server):
    bench.begin("First")
    turn = replace(bench.turn, session=bench.pause().session)
    launch = kind_of(Profile(kind="pi")).interactive(turn, Child(bench.root / "attached"))
    terminal = terminal_named("tmux", Home(bench.root), bench.env)
    variables = [f"{name}={value}" for name, value in launch.env.items()]
    pane = terminal.open("attached", launch.cwd, ["env", *variables, *launch.argv])
    try:
        eventually(lambda: "Done" in terminal.read(pane))
        terminal.run(pane, "Second")
        eventually(lambda: server.asked[-1].prompts == ["First", "Second"])
    finally:
        terminal.close(pane)


@pytest.mark.anyio
async def test_init_finds_it_and_doctor_names_what_is_missing(herd, tmp_path):
    env, programs = herd.project.env, tmp_path / "user/bin"

    async def found():
        checkout = herd.services.checkout((await register(herd.services, herd.project.root, env)).id)
        findings = [each async for each in agents(checkout, checkout.config()) if each.topic == "agent pi"]
        return "pi" in installed_agents(checkout), [f"{each.level}: {each.text}" for each in findings]

    paying = "ok: what pays: the provider of its model; it has credentials for scripted"
    assert await found() == (True, ["ok: pi 1.11.0", paying])
    del env["SCRIPTED_API_KEY"]
    assert (await found())[1][1] == "warning: what pays: nothing, since it has no login and no key"
    (programs / "node").unlink()
    (programs / "node").write_text('#!/bin/sh\n[ "$1" = --version ] && echo v20.11.1\n')
    (programs / "node").chmod(0o755)
    assert (await found())[1] == ["error: pi needs Node 22.19 or later, and node is 20.11.1"]
    for name in ("pi-acp", "pi"):
        (programs / name).unlink()
        assert await found() == (False, [f'error: the agent "pi" cannot start: {name} is not found'])
