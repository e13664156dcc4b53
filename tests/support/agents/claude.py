"""The real Claude Code, cut off from this machine's settings, credentials and network."""

import json
from pathlib import Path

from support.agents.model_server import ANTHROPIC_TROUBLES, Use, usage_limit
from support.agents.programs import path_with

_SWITCHES = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
)


def claude_environment(root, model_url):
    """A whole environment, built under `root`. Pass it instead of `os.environ`, never merged with it."""
    home, scratch = root / "home", root / "tmp"
    for directory in (home / ".claude", scratch):
        directory.mkdir(mode=0o700, parents=True)
    return {
        "PATH": path_with("claude", root),
        "HOME": str(home),
        "XDG_RUNTIME_DIR": str(scratch),
        "CLAUDE_CODE_TMPDIR": str(scratch),
        "ANTHROPIC_BASE_URL": model_url,
        "ANTHROPIC_API_KEY": "sk-ant-made-up-for-tests",
        **dict.fromkeys(_SWITCHES, "1"),
    }


def subscribe(env):
    """Swap the made-up key for a made-up subscription, the only kind of login that is told when a limit lifts."""
    del env["ANTHROPIC_API_KEY"]
    env["CLAUDE_CODE_OAUTH_TOKEN"] = "sk-ant-oat01-made-up-for-tests"
    # Questions about a subscription ignore the base URL. This way they end at the model server too.
    env |= {"HTTPS_PROXY": env["ANTHROPIC_BASE_URL"], "NO_PROXY": "127.0.0.1"}


class _Claude:
    kind = "claude"
    model = "claude-sonnet-4-6"

    def environment(self, root, model_url):
        env = claude_environment(root, model_url)
        # Onboarding needs the vendor's own host, whatever the base URL.
        approved = {"approved": [env["ANTHROPIC_API_KEY"][-20:]]}
        self.remember(env, hasCompletedOnboarding=True, customApiKeyResponses=approved)
        return env

    def trust(self, env, checkout):
        self.remember(env, projects={str(checkout): {"hasTrustDialogAccepted": True}})

    def shell(self, command):
        return Use("Bash", command=command)

    guarded = shell

    def limit(self, env, reset):
        subscribe(env)
        return usage_limit(reset)

    def trouble(self, env, name):
        env["CLAUDE_CODE_MAX_RETRIES"] = "0"
        return ANTHROPIC_TROUBLES[name]

    def window(self, env, used, reset):
        subscribe(env)
        facts = {"status": "allowed", "5h-utilization": used, "5h-reset": reset}
        return {f"anthropic-ratelimit-unified-{name}": str(value) for name, value in facts.items()}

    def interrupt(self, terminal, pane):
        terminal.press(pane, ["esc"])

    def remember(self, env, **facts):
        file = Path(env["HOME"]) / ".claude.json"
        file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | facts))


VENDOR = _Claude()
