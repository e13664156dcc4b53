"""Claude Code's arguments and environment, as far as they are the same wherever it runs."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from ....core.agents.mcp_servers import server_of
from ....core.agents.profile import Profile
from ...process.children import Child, Launch
from ..launches import confined, kept_file, mask_of, settings_directory
from ..protocol import Turn
from .billing import API_KEY, is_declined, without_a_declined_key
from .dialogs import UNASKED
from .mcp import mcp_config
from .needs import CONFIG_DIR
from .settings import is_unasked, settings, tools_to_ask_about, unseen_local_settings

_NESTED_SESSION = re.compile(
    r"CLAUDECODE|AI_AGENT|CLAUDE_(PID|EFFORT)"
    r"|CLAUDE_CODE_(ENTRYPOINT|EXECPATH|SSE_PORT|SESSION_(ID|ATTENDED)|(CHILD|MESSAGING|PERSONS|STARTER)_.*)"
)


# Each would displace a lane's rules or its session, or switch off what tells its state.
_TAKEN = {"--settings", "--resume", "-r", "--continue", "-c", "--session-id", "--no-session-persistence"}
_TAKEN_IN_A_PANE = {"--bare", "--safe-mode", "--print", "-p"}
_TOOLS = ("Bash", "Read", "Edit", "Write", "Glob", "Grep", "WebFetch", "WebSearch", "NotebookEdit", "Agent", "Skill")
_EFFORTS = ("low", "medium", "high", "xhigh", "max")
MODES = ("acceptEdits", "auto", "bypassPermissions", "manual", "dontAsk", "plan", "default")


def unenforceable(profile: Profile) -> str | None:
    taken = _TAKEN if profile.terminal == "headless" else _TAKEN | _TAKEN_IN_A_PANE
    for argument in profile.args:
        if (option := argument.partition("=")[0]) in taken:
            return f"args: laneherd cannot drive Claude Code with {option}"
    if (mode := profile.permissions.mode) and mode not in MODES:
        return f'permissions.mode: it has no "{mode}", but {", ".join(MODES)}'
    for tool in profile.tools or ():
        if "(" in tool:
            return f"tools: {tool} is a rule, which belongs in permissions.allow"
        if tool.startswith("mcp__") and server_of(tool) not in profile.mcp_servers:
            return f"tools: the server of {tool} has to be named in mcp_servers"
    for setting, given, known in [
        ("tools", profile.tools or (), _TOOLS),
        ("deny_tools", profile.deny_tools, _TOOLS),
        ("effort", [profile.effort or ""], _EFFORTS),
    ]:
        # Claude Code passes over a name that it does not know, and a later version may know more than we do.
        for word in (word for word in given if word not in known):
            if meant := get_close_matches(word, [each for each in known if abs(len(each) - len(word)) < 2], 1, 0.75):
                return f'{setting}: it has no "{word}"; did you mean "{meant[0]}"?'
    return None


def launch(turn: Turn, child: Child, its_settings: str, more: Sequence[str] = ()) -> Launch:
    """As yet outside the sandbox."""
    profile, addition = turn.profile, turn.profile.system_prompt
    options = {
        # Always given: the user's defaultMode was chosen for sessions that they watch.
        "permission-mode": profile.permissions.mode or "acceptEdits",
        "settings": kept_file(child, its_settings),
        "mcp-config": profile.mcp_servers and kept_file(child, mcp_config(profile)),
        "model": profile.model,
        "effort": profile.effort,
        "resume": turn.session,
        "append-system-prompt-file": addition and kept_file(child, addition),
        # Else a session keeps the system prompt that it began with.
        "system-prompt-snapshot": turn.session and (addition or turn.fork) and "off",
    }
    if is_unasked(turn):
        child.keep(UNASKED, " ".join(tools_to_ask_about(turn)).encode())
    argv = [*profile.program, *profile.args]
    argv += [f"--{name}={value}" for name, value in options.items() if value]
    if profile.tools is not None:
        argv.append(f"--tools={','.join(tool for tool in profile.tools if not server_of(tool))}")
        argv.append("--strict-mcp-config" if profile.mcp_servers else "--disallowed-tools=mcp__*")
    if turn.session and turn.fork:
        argv.append("--fork-session")
    env = {
        # A model that leaves work in the background ends its turn to wait for it, and nothing outlives a turn here.
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
        **{name: value for name, value in turn.env.items() if not _NESTED_SESSION.fullmatch(name)},
        **unseen_local_settings(turn.checkout).env,
    }
    if "LANEHERD_REVIEWER" in env:
        # All worktrees of a repository share one memory, to which the agent that is judged can write.
        env["CLAUDE_CODE_DISABLE_AUTO_MEMORY"] = "1"
    if turn.confinement and API_KEY not in turn.confinement.given and is_declined(env):
        # Its login does not need it.
        del env[API_KEY]
    env = without_a_declined_key(env, child)
    if turn.confinement and turn.confinement.can_mount:
        # So it looks for .claude.json in the stand-in for its folder, and not in the home directory.
        env[CONFIG_DIR] = str(settings_directory(env, CONFIG_DIR, ".claude"))
    return Launch([*argv, *more], turn.worktree, env, mask_of(turn))


def interactive(turn: Turn, child: Child) -> Launch:
    return confined(launch(turn, child, settings(turn, attended=True)), turn, child)
