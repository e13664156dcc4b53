"""Gets a session ready for a turn: in the right directory, and under the profile's rules."""

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from ...process.disk import once_there_is_room
from ..driver import CannotGoOn
from ..launches import exit_reason, forgotten
from ..reports import Orders
from .auto_approval import AUTO
from .rules import SHELL_DEFAULT, denials, matches, mcp_prefix
from .server import OpenCodeServer

_NO_TOOL = "laneherd"


class OpenCodeSession:
    def __init__(self, server: OpenCodeServer, orders: Orders) -> None:
        self.id = None if orders.fork else orders.session
        self._server, self._orders = server, orders
        self._models: dict[str, Any] = {}
        self._agent: Any = None

    @property
    def windows(self) -> dict[str, int]:
        return {name: model["limit"]["context"] for name, model in self._models.items()}

    @property
    def guarded(self) -> list[tuple[str, str]]:
        """The commands and files that the user wants to be asked about by name."""
        asking = [rule for rule in self._agent["permission"] if rule["action"] == "ask" and rule["pattern"] != "*"]
        return [(rule["permission"], rule["pattern"]) for rule in asking if rule["permission"] in ("bash", "edit")]

    def open(self) -> str:
        self._check_choices()
        self._check_servers()
        info = self._find() if self._orders.session else self._server.call("POST", "/session", {})
        session = self.id = str(info["id"])
        if info["directory"] != str(self._orders.worktree):
            self._move(info)
        self._restrict(info.get("permission", []))
        return session

    def prompt(self, text: str) -> None:
        self._call("POST", "/prompt_async", {**self._choices(), "parts": [{"type": "text", "text": text}]})

    def touch(self) -> None:
        """Causes an event, and changes nothing."""
        self._call("PATCH", "", {"permission": []})

    def abort(self) -> None:
        self._call("POST", "/abort")

    def _call(self, method: str, path: str, body: object = None) -> Any:
        return self._server.call(method, f"/session/{self.id}{path}", body)

    def _choices(self) -> dict[str, Any]:
        profile = self._orders.profile
        provider, _, model = (profile.model or "").partition("/")
        choices = {
            "model": model and {"providerID": provider, "modelID": model},
            "variant": profile.effort,
            "agent": profile.permissions.mode != AUTO and profile.permissions.mode,
        }
        return {name: choice for name, choice in choices.items() if choice}

    def _check_choices(self) -> None:
        """OpenCode would ignore an unknown variant, and store the prompt before it misses the model."""
        providers = self._server.call("GET", "/config/providers")["providers"]
        self._models = {f"{each['id']}/{name}": model for each in providers for name, model in each["models"].items()}
        profile = self._orders.profile
        if profile.model and profile.model not in self._models:
            raise CannotGoOn(f"OpenCode has no model {profile.model}; `opencode models` lists those that it has")
        if profile.effort:
            model = profile.model or self._server.call("GET", "/config").get("model")
            if model not in self._models:
                raise CannotGoOn("OpenCode takes an effort only together with a model")
            if profile.effort not in (variants := self._models[model].get("variants", {})):
                raise CannotGoOn(f"{model} has no effort {profile.effort}; it has: {', '.join(variants) or 'none'}")
        agents = self._server.call("GET", "/agent")
        usable = {agent["name"]: agent for agent in agents if agent["mode"] != "subagent" and not agent.get("hidden")}
        # The default agent is listed first.
        name = self._choices().get("agent") or next(iter(usable), "build")
        if name not in usable:
            raise CannotGoOn(f"OpenCode has no mode {name}; it has: {', '.join([*usable, AUTO])}")
        self._agent = usable[name]

    def _check_servers(self) -> None:
        """OpenCode would go on without one that it cannot reach."""
        states: Any = self._server.call("GET", "/mcp") if self._orders.profile.mcp_servers else {}
        for name in self._orders.profile.mcp_servers:
            if (state := states[name])["status"] != "connected":
                raise CannotGoOn(f'the MCP server "{name}" does not start: {state.get("error") or state["status"]}')

    def _find(self) -> Any:
        wanted = self._orders.session or ""
        method, path = ("POST", "/fork") if self._orders.fork else ("GET", "")
        found = wanted.startswith("ses") and self._server.call(
            method, f"/session/{quote(wanted, safe='')}{path}", missing_ok=True
        )
        if not found:
            self.id = None
            raise CannotGoOn(forgotten("OpenCode", wanted))
        return found

    def _move(self, info: Any) -> None:
        """A session works in its own directory whoever calls it. Importing it again changes that, and nothing else."""
        moved = json.dumps({"info": info, "messages": []}).encode()
        with once_there_is_room(lambda: TemporaryDirectory(prefix="laneherd-")) as scratch:
            once_there_is_room(lambda: Path(scratch, "session.json").write_bytes(moved))
            done = subprocess.run(
                [*self._orders.profile.program, "import", f"{scratch}/session.json"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
            )
        if self._call("GET", "")["directory"] != str(self._orders.worktree):
            self.id = None if self._orders.fork else self.id
            raise CannotGoOn(
                exit_reason("the session stays in another directory: import", done.returncode, done.stderr)
            )

    def _restrict(self, present: list[dict[str, str]]) -> None:
        """A session's rules beat those of every config and agent, and its subagents inherit the denials."""
        pairs = [*self._shadowed(), *denials(self._orders.profile, self._available())]
        wanted = [{"permission": server, "pattern": "*", "action": "ask"} for server in self._unruled_servers()]
        wanted += [{"permission": permission, "pattern": pattern, "action": "deny"} for permission, pattern in pairs]
        present = [rule for rule in present if rule["permission"] != _NO_TOOL]
        if present == wanted:
            return
        if present:
            # Those of an earlier turn's profile. Only a message's `tools` replaces rules; all else adds to them.
            blank: dict[str, Any] = {**self._choices(), "noReply": True, "parts": [], "tools": {_NO_TOOL: True}}
            self._call("DELETE", f"/message/{self._call('POST', '/message', blank)['info']['id']}")
        self._call("PATCH", "", {"permission": wanted})

    def _unruled_servers(self) -> list[str]:
        """MCP servers act outside the sandbox. OpenCode would use one unasked, where the user's config is silent."""
        names = self._orders.profile.mcp_servers
        if self._orders.is_sandboxed:
            names = self._server.call("GET", "/config").get("mcp", {})
        ruled = [
            rule["permission"]
            for rule in self._agent["permission"]
            if rule["permission"] != "*" or rule["action"] != "allow"
        ]
        prefixes = map(mcp_prefix, names)
        return [
            f"{each}*" for each in prefixes if not any(rule.startswith(each) or matches(each, rule) for rule in ruled)
        ]

    def _available(self) -> list[str]:
        if self._orders.profile.tools is None:
            return []
        # The tool "invalid" is how OpenCode tells a model of a bad call.
        own = [name for name in self._server.call("GET", "/experimental/tool/ids") if name != "invalid"]
        return [*own, *(f"{mcp_prefix(name)}*" for name in self._server.call("GET", "/config").get("mcp", {}))]

    def _shadowed(self) -> list[tuple[str, str]]:
        """The user's denials that stand before our default for the shell, as they do if their `tools` names it."""
        rules = [rule for rule in self._agent["permission"] if matches("bash", rule["permission"])]
        place = next((place for place, rule in enumerate(rules) if rule["permission"] == SHELL_DEFAULT), 0)
        theirs = rules[:place] + rules[place + 1 :]
        return [
            ("bash", pattern)
            for pattern in dict.fromkeys(rule["pattern"] for rule in rules[:place])
            if [rule["action"] for rule in theirs if matches(pattern, rule["pattern"])][-1] == "deny"
        ]
