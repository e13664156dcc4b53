"""Which shell commands of a coordinator are refused. Each guard gives its reason, or None to let the command pass."""

import re

from ..agents.shell_calls import ProgramCall, calls_in, past_options
from ..text import one_line

HOW_TO_WATCH = "run `laneherd watch` by itself as a Bash call with run_in_background, and again whenever it ends"
USUAL_HEARTBEAT = 15
"""In minutes."""
_USUAL_BASH_TIMEOUT_MS = 120_000
_LOSSLESS = re.compile(
    r"tee( .*)?|cat( -\w*)*|jq( -[acjrCMS]+| --(compact-output|raw-output|unbuffered)| \.| \.text)*", re.DOTALL
)

_CHANGING = {
    *("commit", "push", "pull", "merge", "rebase", "reset", "checkout", "switch", "restore", "clean"),
    *("cherry-pick", "revert", "am", "rm", "update-ref"),
}
_CHANGING_WITH = {
    "branch": {"-d", "-D", "-f", "-m", "-M", "-C", "--delete", "--force", "--move"},
    "tag": {"-d", "-f", "--delete", "--force"},
    "stash": {"drop", "clear"},
    "worktree": {"remove"},
}
_GIT_OPTIONS_WITH_A_VALUE = ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"]
# Claude Code looks through these when it matches a rule.
_TRANSPARENT = {"time", "timeout", "nice", "nohup", "stdbuf", "xargs"}


def watches_in(line: str) -> list[ProgramCall]:
    return [
        call
        for call in calls_in(line)
        if [call.program, *call.words[1:2]] == ["laneherd", "watch"] and not {"-h", "--help"} & set(call.words)
    ]


def unseen_watch(line: str, tool: str, background: bool = False, timeout_ms: float | None = None) -> str | None:
    """An event counts as read once it is printed, so a report that nobody sees is lost."""
    for call in watches_in(line):
        if why := _loss(call) or (tool == "Bash" and _silence(call, background, timeout_ms or _USUAL_BASH_TIMEOUT_MS)):
            return f"Nobody would see the reports of this watch: {why}.\nNext: {HOW_TO_WATCH}. Keep your --as."
    return None


def _loss(call: ProgramCall) -> str | None:
    readers = [reader for command in call.commands for reader in command.readers]
    if "setsid" in call.through or any(command.detached for command in call.commands):
        return "it is detached from the call that starts it"
    if any(command.diverted for command in (*call.commands, *readers)):
        return "its output is redirected, and what it has printed counts as read"
    for program, *arguments in (reader.words or ["the pipe"] for reader in readers):
        name = program.rpartition("/")[2]
        if not _LOSSLESS.fullmatch(" ".join([name, *arguments])) or (name == "jq" and "--json" not in call.words):
            return f"what {one_line(name, 40)} leaves out would count as read"
    return None


def _silence(call: ProgramCall, background: bool, timeout_ms: float) -> str | None:
    if "--stream" in call.words or any(command.looped for command in call.commands):
        how = "it never ends" if "--stream" in call.words else "its loop goes on after a report"
        return f"{how}, and only the Monitor tool passes output on before the end"
    heartbeat = re.search(r"--heartbeat[ =](\d*\.?\d+)", " ".join(call.words))
    if background or 0 < float(heartbeat[1] if heartbeat else USUAL_HEARTBEAT) * 60_000 < timeout_ms:
        return None
    return "in the foreground it can outlast the call's timeout, and the owner cannot talk to you meanwhile"


def disguised_git(line: str) -> str | None:
    """A rule such as `Bash(git push *)` matches a command as it is written."""
    for call in calls_in(line):
        if call.program != "git" and not re.fullmatch(r"\$\{?git\w*\}?", call.program, re.IGNORECASE):
            continue
        action = past_options(call.words[1:], _GIT_OPTIONS_WITH_A_VALUE)
        options = call.words[1 : len(call.words) - len(action)]
        verb = _changing_verb(action, options)
        if verb and (disguise := _disguise(call, options)):
            place = "cd to the directory, then " if {"-C", "--git-dir", "--work-tree"} & _names(options) else ""
            setting = ", with settings in variables such as GIT_EDITOR=true" if "-c" in options else ""
            return (
                f"The owner's permission rules would not recognise this `git {verb}`, since {disguise}.\n"
                f"Next: {place}write it plainly as `git {verb} …`{setting}. If a rule refuses that, ask the owner."
            )
    return None


def _changing_verb(action: list[str], options: list[str]) -> str | None:
    if not action or action[1:] in (["-h"], ["--help"]) or "--help" in options:
        return None
    alias = f"alias.{action[0]}="
    meant = next((each.removeprefix(alias) for each in options if each.startswith(alias)), action[0])
    verb, *arguments = [*(meant.removeprefix("!git").split() or [""]), *action[1:]]
    bundled = [f"-{letter}" for each in arguments if re.fullmatch(r"-[a-zA-Z]+", each) for letter in each[1:]]
    return verb if verb in _CHANGING or _CHANGING_WITH.get(verb, set()) & {*arguments, *bundled} else None


def _disguise(call: ProgramCall, options: list[str]) -> str | None:
    if hiding := [name for name in call.through if name not in _TRANSPARENT]:
        return f"it is run through {one_line(hiding[0], 40)}"
    if options:
        return f"{one_line(options[0].partition('=')[0], 40)} stands before the subcommand"
    if call.written[:2] != ["git", call.words[1]]:
        return f"it is spelled {one_line(' '.join(call.written[:2]), 80)}"
    return None


def _names(options: list[str]) -> set[str]:
    return {option.partition("=")[0] for option in options}
