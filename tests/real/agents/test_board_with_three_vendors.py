"""The whole product, with a different vendor in each lane."""

import re
import threading

import pytest

from support.agents.model_server import ModelServer
from support.agents.vendors import KINDS, garden, vendor_named
from support.engine import Engine, eventually, kill
from support.project import plan_text

BOARD = "# Board\n\n## Lanes\n\n| Lane | Plan | Phases | Profile |\n|-|-|-|-|\n" + "".join(
    f"| by-{kind} | [Garden](PLAN.md) | P{number} | {kind} |\n" for number, kind in enumerate(KINDS, 1)
)


@pytest.mark.parametrize("terminal", ["headless", "tmux"])
def test_each_asks_is_allowed_and_denied_outlives_a_killed_engine_and_is_merged(tmp_path, terminal):
    stalled, go = set(), threading.Event()

    def gardener(talk):
        kind = KINDS[int(re.search(r"P(\d) Bed", talk.first_prompt)[1]) - 1]
        vendor, done = vendor_named(kind), len(talk.results)
        # A reason for a refusal may come as a prompt of its own.
        done += 2 * (len(talk.prompts) > 1)
        if done < 2:
            return vendor.guarded(f"touch {tmp_path}/{kind}-{('allowed', 'denied')[done]}")
        if done == 2:
            return vendor.shell("sh dig.sh")
        stalled.add(kind)
        return go.wait(240) and f"Dug by {kind}"

    with ModelServer(gardener) as server:
        project = garden(tmp_path, server, terminal)
        project.commit({"PLAN.md": plan_text(3, "1 | | bed1/ |\n2 | | bed2/ |\n3 | | bed3/ |"), "board.md": BOARD})
        engine = Engine.seeded(tmp_path / "state", project.env)
        try:
            pids = engine.json("up", cwd=project.root)["pids"]
            engine.run("start", "board.md", cwd=project.root)
            for _ in range(2 * len(KINDS)):
                request = engine.request(project, "permission")
                verdict = ["approve"] if "-allowed" in request["text"] else ["reject", "--reason", "Use the shed"]
                engine.run(*verdict, request["id"])
            eventually(lambda: stalled == set(KINDS))
            lanes = {lane["name"]: lane["agent"] for lane in engine.board(project)["lanes"]}
            kill(pids["engine"])
            go.set()
            engine.run("up")
            engine.finish(project)
            events = engine.run("watch", cwd=project.root).stdout
        finally:
            go.set()
            engine.run("agent", "stop", "--all", cwd=project.root)
            engine.run("down")
    assert sorted(project.merges()) == [f"Garden: P{number} Bed {number}" for number in (1, 2, 3)]
    for number, kind in enumerate(KINDS, 1):
        agent, own = lanes[f"by-{kind}"], [talk for talk in server.asked if f"P{number} Bed" in talk.first_prompt]
        assert (agent["kind"], agent["terminal"], agent["model_from"]) == (kind, terminal, "profile")
        assert agent["answered_by"] in vendor_named(kind).model and agent["context"]["tokens"] > 4000
        assert project.on_main(f"bed{number}/soil.txt") == f"by-{kind}"
        assert [(tmp_path / f"{kind}-{name}").exists() for name in ("allowed", "denied")] == [True, False]
        assert len(own) == 4 and "Use the shed" in str(own[-1].request)
        assert events.count(f"Dug by {kind}") == 1
    assert "agent.resumed" not in events and "agent.wrong_model" not in events
