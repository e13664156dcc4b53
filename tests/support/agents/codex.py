"""The real Codex, cut off from this machine's settings, credentials and network."""

import json
import time
from pathlib import Path

from support.agents.model_server import OPENAI_TROUBLES, Outage, Use
from support.agents.programs import path_with

_CONFIG = """\
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
# Else the Enter after a test's quick typing counts as part of a paste.
disable_paste_burst = true

[model_providers.scripted]
name = "Scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"

# A test's own files are in the temporary directory, and stand for all that lies outside a worktree.
[sandbox_workspace_write]
exclude_slash_tmp = true
exclude_tmpdir_env_var = true

[features]
plugins = false
apps = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
api_key_model_discovery = false
model_catalog_lookup = false
"""


def config_file(env):
    return Path(env["HOME"], ".codex", "config.toml")


class Codex:
    kind = "codex"
    model = "gpt-scripted"

    def environment(self, root, model_url):
        home = root / "home"
        (home / ".codex").mkdir(mode=0o700, parents=True, exist_ok=True)
        env = {
            "PATH": path_with("codex", root),
            "HOME": str(home),
            "SCRIPTED_API_KEY": "sk-made-up-for-tests",
        }
        config_file(env).write_text(_CONFIG.format(url=model_url))
        return env

    def trust(self, env, checkout):
        with config_file(env).open("a") as config:
            config.write(f'\n[projects.{json.dumps(str(checkout))}]\ntrust_level = "trusted"\n')

    def shell(self, command):
        """As a model does that follows its instructions: laneherd's commands are run outside the sandbox."""
        return self.guarded(command) if command.startswith("laneherd ") else Use("exec_command", cmd=command)

    def guarded(self, command):
        return Use("exec_command", cmd=command, sandbox_permissions="require_escalated", justification="It is outside")

    def limit(self, env, reset):
        headers = self.window(env, 1, reset)
        return Outage(429, "limit reached", headers, {"type": "usage_limit_reached", "resets_at": reset})

    def trouble(self, env, name):
        if "max_retries" not in (config := config_file(env).read_text()):
            impatient = "request_max_retries = 0\nstream_max_retries = 0\nwire_api"
            config_file(env).write_text(config.replace("wire_api", impatient))
        return OPENAI_TROUBLES[name]

    def window(self, env, used, reset):
        facts = {"used-percent": round(used * 100), "window-minutes": 300, "reset-at": reset}
        return {f"x-codex-primary-{name}": str(value) for name, value in facts.items()}

    def interrupt(self, terminal, pane):
        # The turn begins before the screen has joined it.
        give_up = time.monotonic() + 90
        while "esc to interrupt" not in (screen := terminal.read(pane)):
            assert time.monotonic() < give_up, screen
            time.sleep(0.05)
        terminal.press(pane, ["esc"])


VENDOR = Codex()
