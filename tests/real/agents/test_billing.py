"""Which credential the real agents send, and that `start` and `doctor` name that one."""

import json
from base64 import urlsafe_b64encode
from pathlib import Path

import pytest

from laneherd.adapters.agents import kind_named
from laneherd.core.agents.profile import Profile
from support.agents.codex import config_file
from support.agents.model_server import ModelServer, Use, in_order
from support.agents.vendors import Bench, garden, vendor_named
from support.engine import Engine
from support.project import plan_text

LOGIN = "sk-ant-oat01-made-up-for-tests"


def log_in_to_claude(env, answer):
    login = {"accessToken": LOGIN, "expiresAt": 4102444800000, "scopes": ["user:inference"], "subscriptionType": "max"}
    Path(env["HOME"], ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    vendor_named("claude").remember(env, customApiKeyResponses={answer: [env["ANTHROPIC_API_KEY"][-20:]]})
    # Questions about a subscription ignore the base URL. This way they end at the model server too.
    env |= {"HTTPS_PROXY": env["ANTHROPIC_BASE_URL"], "NO_PROXY": "127.0.0.1"}


def payer(bench):
    return kind_named(bench.vendor.kind).payer(Profile(**bench.settings), bench.env, bench.checkout).text


@pytest.mark.parametrize(
    ("answer", "terminal"), [("rejected", "headless"), ("rejected", "tmux"), ("approved", "headless")]
)
def test_claude_code_sends_a_key_unless_it_was_declined_and_its_commands_have_it_anyway(tmp_path, answer, terminal):
    script = in_order(Use("Bash", command="printenv ANTHROPIC_API_KEY > key"), "Done")
    with ModelServer(script) as server, Bench(tmp_path, server, "claude", terminal) as bench:
        log_in_to_claude(bench.env, answer)
        bench.begin(profile={"permissions": {"allow": ["Bash"]}})
        assert bench.pause().message == "Done"
        key = bench.env["ANTHROPIC_API_KEY"]
        assert server.credentials == {LOGIN if answer == "rejected" else key}
        assert (bench.worktree / "key").read_text() == f"{key}\n"
        assert payer(bench).startswith("your Claude subscription" if answer == "rejected" else "the API key in")


def test_codex_sends_its_login_whatever_is_exported(tmp_path):
    claims = {"exp": 4102444800, "https://api.openai.com/auth": {"chatgpt_plan_type": "pro", "chatgpt_account_id": "a"}}
    token = f"e30.{urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"
    with ModelServer(in_order("Done")) as server, Bench(tmp_path, server, "codex") as bench:
        assert payer(bench) == "the key in SCRIPTED_API_KEY, at its provider scripted"
        config = config_file(bench.env)
        text = config.read_text().replace('env_key = "SCRIPTED_API_KEY"', "requires_openai_auth = true")
        text = text.replace("[features]", "[features]\nenable_request_compression = false")
        config.write_text(f'chatgpt_base_url = "{server.url}"\n{text}')
        bench.env |= dict.fromkeys(["OPENAI_API_KEY", "CODEX_API_KEY"], "sk-made-up")
        bench.env |= {"HTTPS_PROXY": server.url, "NO_PROXY": "127.0.0.1"}
        assert "not logged in" in payer(bench)
        tokens = {"id_token": token, "access_token": token, "refresh_token": "made-up", "account_id": "a"}
        config.with_name("auth.json").write_text(json.dumps({"tokens": tokens, "last_refresh": "2100-01-01T00:00:00Z"}))
        bench.begin()
        assert bench.pause().message == "Done"
        assert (server.credentials, payer(bench)) == ({token}, "your ChatGPT subscription")


def test_opencode_s_credentials_are_named(tmp_path):
    with ModelServer(in_order("Done")) as server, Bench(tmp_path, server, "opencode") as bench:
        (data := Path(bench.env["HOME"], ".local/share/opencode")).mkdir(parents=True)
        (data / "auth.json").write_text(json.dumps({"scripted": {"type": "api", "key": "made-up"}}))
        del bench.env["OPENCODE_MODELS_PATH"]
        bench.env["ANTHROPIC_API_KEY"] = "made-up"
        assert payer(bench).endswith("scripted (a stored API key), Anthropic (ANTHROPIC_API_KEY)")


def test_start_and_doctor_say_that_a_key_pays_in_place_of_the_subscription(tmp_path):
    with ModelServer(in_order("Done")) as server:
        project = garden(tmp_path, server, "headless", ["claude"])
        project.commit({"PLAN.md": plan_text(1)})
        log_in_to_claude(project.env, "unanswered")
        engine = Engine.seeded(tmp_path / "state", project.env)
        try:
            said = [engine.run(*command.split(), cwd=project.root).stdout for command in ("doctor", "start --dry-run")]
        finally:
            engine.run("down")
    for text in said:
        assert "the API key in ANTHROPIC_API_KEY, and not your Claude subscription" in " ".join(text.split())
