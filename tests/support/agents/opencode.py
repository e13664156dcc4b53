"""The real OpenCode, cut off from this machine's settings, credentials and network."""

import json
import time
from dataclasses import replace
from pathlib import Path

from support.agents.model_server import ANTHROPIC_TROUBLES, Outage, Use
from support.agents.programs import path_with

WINDOW = 200_000
_SWITCHES = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
# In a process that lives for seconds, compiling hot code and marking in parallel cost more than they save.
_JAVASCRIPT = {"thresholdForJITAfterWarmUp": 5000, "thresholdForOptimizeAfterWarmUp": 20000, "numberOfGCMarkers": 1}


def configure(env, **settings):
    """Change the user's own config."""
    file = Path(env["HOME"], ".config", "opencode", "opencode.json")
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | settings))


class _OpenCode:
    kind = "opencode"
    model = "scripted/first"

    def environment(self, root, model_url):
        home, scratch = root / "home", root / "tmp"
        config = home / ".config" / "opencode"
        for directory in (config / "node_modules", scratch):
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Without node_modules and this entry it installs its plugin kit from npm.
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        (config / "package-lock.json").write_text(json.dumps(lock))
        # Half of each start would go to its built-in catalogue of the providers that are not enabled here.
        (catalogue := scratch / "models.json").write_text("{}")
        env = {
            "PATH": path_with("opencode", root),
            "HOME": str(home),
            "TMPDIR": str(scratch),
            # Whatever has no switch, such as the download of ripgrep for a search, ends at the model server.
            "HTTPS_PROXY": model_url,
            "NO_PROXY": "127.0.0.1",
            **{f"OPENCODE_DISABLE_{name}": "1" for name in _SWITCHES},
            "OPENCODE_MODELS_PATH": str(catalogue),
            **{f"BUN_JSC_{name}": str(value) for name, value in _JAVASCRIPT.items()},
        }
        thinking = {"thinking": {"type": "enabled", "budgetTokens": 2048}}
        model = {"limit": {"context": WINDOW, "output": 8000}, "variants": {"high": thinking}}
        model["cost"] = {"input": 1_000_000, "cache_write": 1_000_000, "output": 1_000_000}
        provider = {
            "npm": "@ai-sdk/anthropic",
            "options": {"baseURL": f"{model_url}/v1", "apiKey": "made-up-for-tests"},
            "models": {"first": model, "second": model},
        }
        configure(env, provider={"scripted": provider}, enabled_providers=["scripted"], model=self.model)
        configure(env, share="disabled", snapshot=False)
        return env

    def trust(self, env, checkout):
        """It has no first dialogs."""

    def shell(self, command):
        return Use("bash", command=command, description="A scripted command")

    guarded = shell

    def limit(self, env, reset):
        return Outage(429, "rate limited", {"retry-after": str(int(reset - time.time()))})

    def trouble(self, env, name):
        return replace(ANTHROPIC_TROUBLES[name], headers={"retry-after-ms": "1"})

    def interrupt(self, terminal, pane):
        # The hint appears once the screen has caught up with the turn. The first press only arms the second.
        for hint in ("esc interrupt", "again to interrupt"):
            give_up = time.monotonic() + 60
            while hint not in (screen := terminal.read(pane)):
                assert time.monotonic() < give_up, screen
                time.sleep(0.05)
            terminal.press(pane, ["esc"])


VENDOR = _OpenCode()
