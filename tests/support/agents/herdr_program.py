"""A stand-in for herdr's command line, with real tmux behind its panes. A script, without site packages.

It keeps herdr's traps: errors on standard error, commands that print nothing, empty fields left out, pane ids that
change and come back, terminal ids that change at an upgrade, text that is pasted as it is, and a prompt that is typed
but not taken.
"""

import fcntl
import json
import os
import re
import shlex
import subprocess
import sys
import time
import tomllib
from contextlib import contextmanager
from pathlib import Path

KINDS = "pi claude codex gemini cursor devin agy cline omp mastracode opencode copilot kimi kiro droid amp".split()  # noqa: SIM905
KINDS += ["grok", "hermes", "kilo", "qodercli", "qwen", "maki"]
KEYS = {"enter": "\r", "esc": "\x1b", "tab": "\t", "shift+tab": "\x1b[Z", "space": " ", "backspace": "\x7f"}
KEYS |= {"up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D", "f1": "\x1bOP"}
SILENT = ("pane.send_input", "pane.send_keys", "pane.report_metadata")
STALL = 5


class Failure(Exception):
    """Its arguments are a code and a message."""


class Usage(Exception):
    pass


def alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


class Server:
    """All that herdr's server would know, in a directory."""

    def __init__(self, root):
        self.root = Path(root)

    @contextmanager
    def state(self):
        with (self.root / "state.json").open("r+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            state = json.load(file)
            yield state
            file.seek(0)
            file.write(json.dumps(state))
            file.truncate()

    def note(self, name, value):
        with (self.root / f"{name}.jsonl").open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(json.dumps(value) + "\n")

    def tmux(self, state, *words, given=""):
        argv = ["tmux", "-u", "-f", "/dev/null", "-S", "socket", *words]
        done = subprocess.run(argv, cwd=self.root, env=state["env"], input=given, capture_output=True, text=True)
        return done.stdout

    def add(self, state, cwd, **more):
        id = f"term_{time.time_ns():x}"
        state["panes"][id] = {"_key": id, "terminal_id": id, "cwd": cwd, "agent_status": "unknown", **more}
        self.place(state, state["panes"][id])
        return state["panes"][id]

    def place(self, state, pane):
        state["workspaces"] += 1
        workspace = f"w{state['workspaces']}"
        pane.update(workspace_id=workspace, tab_id=f"{workspace}:t1", pane_id=f"{workspace}:p1")

    def set_status(self, id, status, **more):
        with self.state() as state:
            pane = state["panes"][id]
            state["changes"] += 1
            if {pane["agent_status"], status} != {"done", "idle"} and pane["agent_status"] != status:
                pane["state_change_seq"] = state["changes"]
            pane.update(agent_status=status, **more)

    def sweep(self, state):
        """Forget the panes and agents whose processes have ended."""
        real = [pane for pane in state["panes"].values() if pane.get("_real")]
        sessions = self.tmux(state, "list-sessions", "-F", "#S").split() if real else []
        for pane in real:
            if pane["_key"] not in sessions:
                del state["panes"][pane["_key"]]
            elif pane.get("_pid") and not alive(pane["_pid"]):
                pane.update(agent=None, name=None, _pid=None, agent_status="unknown", launch_pending=False)

    def pane(self, state, place):
        for pane in state["panes"].values():
            if pane["pane_id"] == place:
                return pane
        raise Failure("pane_not_found", f"pane {place} not found")

    def agent(self, state, target):
        for pane in state["panes"].values():
            if target in (pane["pane_id"], pane.get("name")) and (pane.get("agent") or pane.get("name")):
                return pane
        raise Failure("agent_not_found", f"agent target {target} not found")

    def type(self, state, pane, text, pasted=False):
        if text and pane.get("_real"):
            paste = ["paste-buffer", "-d", "-r", *["-p"] * pasted, "-t", pane["_key"]]
            self.tmux(state, "load-buffer", "-", ";", *paste, given=text)

    def answer(self, method, params):
        with self.state() as state:
            # The command line keeps the list of plugins itself while the server is down.
            if not (state["running"] or method.startswith("plugin.")):
                raise Failure("server_not_running", "no herdr server is running")
            self.sweep(state)
            result = getattr(self, method.replace(".", "_"))(state, **params)
        return result() if callable(result) else result or {"type": "ok"}

    def until(self, target, wanted, seconds):
        give_up = time.monotonic() + seconds
        while not wanted(agent := self.answer("agent.get", {"target": target})["agent"]):
            if time.monotonic() > give_up:
                return None
            time.sleep(0.1)
        return agent

    def workspace_create(self, state, cwd, label, env):
        pane = self.add(state, cwd, _real=True, _label=label, agent=env.get("HERDR_AGENT"))
        env = {**env, "HERDR_ENV": "1", "HERDR_PANE_ID": pane["pane_id"], "FAKE_HERDR_TERMINAL": pane["terminal_id"]}
        script = self.root / pane["terminal_id"]
        variables = shlex.join(f"{name}={value}" for name, value in env.items())
        script.write_text(f"cd {shlex.quote(cwd)}; exec env {variables} bash --norc")
        session = ["new-session", "-d", "-x", "120", "-y", "40", "-s", pane["terminal_id"], "sh", script]
        self.tmux(state, "set-option", "-g", "exit-empty", "off", ";", *session)
        both = {"workspace_id": pane["workspace_id"], "number": 1, "label": label, "focused": False, "pane_count": 1}
        both["agent_status"] = "unknown"
        workspace, tab = {**both, "tab_count": 1, "active_tab_id": pane["tab_id"]}, {**both, "tab_id": pane["tab_id"]}
        return {"type": "workspace_created", "workspace": workspace, "tab": tab, "root_pane": shown(pane)}

    def pane_list(self, state):
        return {"type": "pane_list", "panes": [shown(pane) for pane in state["panes"].values()]}

    def pane_close(self, state, pane_id):
        pane = state["panes"].pop(self.pane(state, pane_id)["_key"])
        if pane.get("_real"):
            self.tmux(state, "kill-session", "-t", pane["_key"])

    def pane_rename(self, state, pane_id, label):
        (pane := self.pane(state, pane_id))["label"] = label.strip()
        return {"type": "pane_info", "pane": shown(pane)}

    def pane_report_metadata(self, state, pane_id, source, title):
        self.pane(state, pane_id)["title"] = title.strip()[:80]

    def pane_read(self, state, pane_id, source, lines=80):
        pane = self.pane(state, pane_id)
        if source != "visible" and pane["agent_status"] in ("working", "blocked"):
            raise Failure("agent_not_idle", "the history of a busy agent cannot be read")
        how = {"visible": [], "recent": ["-S", "-"], "recent_unwrapped": ["-J", "-S", "-"]}[source]
        screen = self.tmux(state, "capture-pane", "-p", *how, "-t", pane["_key"]) if pane.get("_real") else ""
        read = {name: pane[name] for name in ("pane_id", "tab_id", "workspace_id")}
        read |= {"source": source, "format": "text", "revision": 0, "truncated": False}
        return {"type": "pane_read", "read": {**read, "text": "\n".join(screen.splitlines()[-lines:])}}

    def pane_send_input(self, state, pane_id, text, keys):
        self.type(state, self.pane(state, pane_id), text, pasted=True)
        self.pane_send_keys(state, pane_id, keys)

    def pane_send_keys(self, state, pane_id, keys):
        self.type(state, self.pane(state, pane_id), "".join(map(encoded, keys)))

    def plugin_link(self, state, path):
        manifest = tomllib.loads((file := Path(path, "herdr-plugin.toml")).read_text())
        plugin = {"plugin_id": manifest.pop("id"), "manifest_path": str(file), "plugin_root": path, "enabled": True}
        state.setdefault("plugins", {})[plugin["plugin_id"]] = plugin | manifest
        return {"type": "plugin_linked", "plugin": plugin | manifest}

    def plugin_list(self, state, plugin_id):
        return {"type": "plugin_list", "plugins": [*filter(None, [state.get("plugins", {}).get(plugin_id)])]}

    def plugin_unlink(self, state, plugin_id):
        del state["plugins"][plugin_id]
        return {"type": "plugin_unlinked", "plugin_id": plugin_id, "removed": True}

    def agent_list(self, state):
        agents = [pane for pane in state["panes"].values() if pane.get("agent") or pane.get("name")]
        return {"type": "agent_list", "agents": [shown(pane, agent=True) for pane in agents]}

    def agent_get(self, state, target):
        return {"type": "agent_info", "agent": shown(self.agent(state, target), agent=True)}

    def agent_start(self, state, name, kind, pane_id, args, timeout_ms):
        pane = self.pane(state, pane_id)
        if not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", name):
            raise Failure("invalid_agent_name", "not a name for an agent")
        if any(re.search(r"[\x00-\x1f\x7f]", argument) for argument in args):
            raise Failure("invalid_agent_argument", "an argument has a control character")
        if any(other.get("name") == name for other in state["panes"].values()):
            raise Failure("agent_name_taken", f"the name {name} is taken")
        # The first try finds the shell still starting.
        early, pane["_tried"] = not pane.get("_tried"), True
        if early or pane.get("agent"):
            return lambda: fail("agent_pane_busy", "the pane is not at a shell prompt")
        pane.update(name=name, launch_pending=True)
        self.pane_send_input(state, pane_id, shlex.join([kind, *args]), ["enter"])

        def started():
            try:
                agent = self.until(name, lambda now: now["agent_status"] != "unknown", timeout_ms / 1000)
            except Failure:
                raise Failure("agent_start_failed", "the agent exited while it started") from None
            if not agent or agent["agent_status"] == "blocked":
                raise Failure("agent_not_ready" if agent else "timeout", "the agent is not ready for a prompt")
            return {"type": "agent_started", "agent": agent, "argv": [kind, *args]}

        return started

    def agent_prompt(self, state, target, text, wait=None):
        pane = self.agent(state, target)
        if not text:
            raise Failure("empty_agent_prompt", "the prompt is empty")
        if pane["agent_status"] == "blocked":
            raise Failure("agent_blocked", "the agent is blocked")
        if pane.get("launch_pending"):
            raise Failure("agent_not_ready", "the agent is not ready")
        self.type(state, pane, text, pasted=True)

        def submitted():
            agent = shown(pane, agent=True)
            time.sleep(0.3)
            self.type(state, pane, "\r")
            if wait:
                if not self.until(target, lambda now: now["state_change_seq"] != agent["state_change_seq"], STALL):
                    raise Failure("agent_prompt_stalled", "the agent's state did not change")
                agent = self.until(target, lambda now: now["agent_status"] in wait["until"], wait["timeout_ms"] / 1000)
            return {"type": "agent_prompted", "agent": agent or fail("timeout", "timed out")}

        return submitted


def fail(code, message):
    raise Failure(code, message)


def shown(pane, agent=False):
    left_out = ("label",) if agent else ("name", "launch_pending", "state_change_seq")
    fields = {name: value for name, value in pane.items() if value and name[0] != "_" and name not in left_out}
    return {"focused": False, "revision": 0, "field_of_a_later_release": [1]} | {"state_change_seq": 0} | fields


def encoded(key):
    if found := re.fullmatch(r"ctrl\+([a-z])", key):
        return chr(ord(found[1]) - 96)
    if key.startswith("alt+"):
        return "\x1b" + encoded(key[4:])
    return KEYS.get(key) or (key if len(key.strip()) == 1 else fail("invalid_key", f"unsupported key {key}"))


def options(words, *known):
    """Each option's values."""
    found = {name: [] for name in known}
    while words:
        name, *words = words
        if name not in known or not words:
            raise Usage(f"unknown option: {name}")
        found[name].append(words.pop(0))
    return found.values()


def request(words):
    """The method and parameters that the command line would send to the server."""
    if any(word == "--help" or word.startswith("--session") for word in words):
        raise Usage("an option of herdr's own")
    match words:
        case ["pane" | "agent" as noun, "list"]:
            return f"{noun}.list", {}
        case ["workspace", "create", *rest]:
            [cwd], [label], env = options(rest, "--cwd", "--label", "--env")
            return "workspace.create", {"cwd": cwd, "label": label, "env": dict(pair.split("=", 1) for pair in env)}
        case ["plugin", "link", path]:
            return "plugin.link", {"path": path}
        case ["plugin", "list", "--plugin", id, "--json"]:
            return "plugin.list", {"plugin_id": id}
        case ["plugin", "uninstall", id]:
            return "plugin.unlink", {"plugin_id": id}
        case ["pane", "close", pane]:
            return "pane.close", {"pane_id": pane}
        case ["pane", "rename", pane, first, *rest]:
            return "pane.rename", {"pane_id": pane, "label": " ".join([first, *rest])}
        case ["pane", "report-metadata", pane, *rest]:
            [source], [title] = options(rest, "--source", "--title")
            return "pane.report_metadata", {"pane_id": pane, "source": source, "title": title}
        case ["pane", "read", pane, *rest]:
            [source], lines = options(rest, "--source", "--lines")
            return "pane.read", {"pane_id": pane, "source": source.replace("-", "_"), "lines": int(*lines or [80])}
        case ["pane", "run", pane, first, *rest]:
            return "pane.send_input", {"pane_id": pane, "text": " ".join([first, *rest]), "keys": ["enter"]}
        case ["pane", "send-keys", pane, first, *rest]:
            return "pane.send_keys", {"pane_id": pane, "keys": [first, *rest]}
        case ["agent", "start", name, *rest]:
            end = [*rest, "--"].index("--")
            [kind], [pane], timeout = options(rest[:end], "--kind", "--pane", "--timeout")
            timeout = int(*timeout or [30_000])
            if kind not in KINDS or not 3000 < timeout <= 300_000:
                raise Usage("unsupported kind or timeout")
            start = {"name": name, "kind": kind, "pane_id": pane, "args": rest[end + 1 :], "timeout_ms": timeout}
            return "agent.start", start
        case ["agent", "prompt", target, text]:
            return "agent.prompt", {"target": target, "text": text}
        case ["agent", "prompt", target, text, "--wait", *rest]:
            until, [timeout] = options(rest, "--until", "--timeout")
            wait = {"until": until or ["idle", "done", "blocked"], "timeout_ms": int(timeout)}
            return "agent.prompt", {"target": target, "text": text, "wait": wait}
    raise Usage(f"usage: herdr {' '.join(words[:2])} …")


def main(root, *words):
    server = Server(root)
    server.note("commands", words)
    if words[:2] == ("terminal", "attach") and len(words) == 3:
        with server.state() as state:
            [session] = [key for key, pane in state["panes"].items() if pane["terminal_id"] == words[2]]
        os.chdir(root)
        os.execvp("tmux", ["tmux", "-S", "socket", "attach-session", "-t", session])
    try:
        method, params = request(list(words))
    except Usage as usage:
        print(usage, file=sys.stderr)
        return 2
    id = f"cli:{words[0]}:{words[1]}"
    server.note("request", {"id": id, "method": method, "params": params})
    try:
        reply = {"id": id, "result": server.answer(method, params)}
    except Failure as failure:
        reply = {"id": id, "error": dict(zip(("code", "message"), failure.args, strict=True))}
        server.note("error_response", reply)
        print(json.dumps(reply), file=sys.stderr)
        return 1
    server.note("success_response", reply)
    if method not in SILENT:
        print(reply["result"]["read"]["text"] if method == "pane.read" else json.dumps(reply))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
