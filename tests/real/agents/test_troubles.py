"""What the real programs report about their providers. Their recorded shapes have many more cases."""

import json
import time

import pytest

from laneherd.adapters.agents.protocol import Broke
from laneherd.core.agents.provider import UsageWindow
from support.agents.model_server import ModelServer, in_order
from support.agents.vendors import Bench


@pytest.mark.parametrize(
    ("kind", "terminal", "troubles"),
    [
        ("claude", "headless", ["outage", "login", "credit", "too_long"]),
        ("claude", "tmux", ["login"]),
        ("codex", "headless", ["outage", "login", "credit"]),
        ("opencode", "headless", ["too_long"]),
    ],
)
def test_a_trouble_is_named_and_leaves_a_session_that_has_the_prompt(tmp_path, kind, terminal, troubles):
    with ModelServer(None) as server, Bench(tmp_path, server, kind, terminal) as bench:
        session = None
        for trouble in troubles:
            server.script = in_order(bench.vendor.trouble(bench.env, trouble))
            bench.begin("Go on" if session else "Dig the bed", session=session)
            broke = bench.pause()
            assert broke == Broke(broke.reason, session or broke.session, broke.tokens, heard=True, trouble=trouble)
            session = broke.session
            assert session
        if kind == "opencode":
            return
        server.script, reset = in_order("Done"), int(time.time()) + 3600
        server.headers |= bench.vendor.window(bench.env, 0.3, reset)
        bench.begin("Go on", session=session)
        assert bench.pause().message == "Done"
        if "too_long" not in troubles:
            assert "\n".join(server.asked[-1].prompts).count("Dig the bed") == 1
        assert bench.agent.vitals().windows == (UsageWindow(0.3, reset),)


def test_a_turn_in_a_pane_has_its_own_cost_and_the_users_status_line_still_shows(tmp_path):
    with ModelServer(in_order("Done")) as server, Bench(tmp_path, server, "claude", "tmux") as bench:
        line = {"type": "command", "command": "grep -q total_cost_usd && echo 'my own' line # a remark"}
        (tmp_path / "home/.claude/settings.json").write_text(json.dumps({"statusLine": line}))
        bench.begin()
        first = bench.pause()
        bench.begin(session=first.session)
        assert bench.pause().cost == pytest.approx(first.cost) and first.cost > 0
        bench.until(lambda _: "my own line" in bench.screen())
