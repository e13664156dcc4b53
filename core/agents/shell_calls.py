"""The programs that a line of shell starts, also through other programs."""

import re
from collections.abc import Iterator

from .shell_line import ShellCommand, commands_in

_ASSIGNMENT = re.compile(r"\w+=")
_LOOKUP = re.compile(r"\b(?:which|command -v|type -[pP]) +([\w.-]+)")
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "fish"}
# Programs that run their arguments, with the options of theirs that take a value.
_WRAPPERS = {
    "builtin": "",
    "caffeinate": "-t -w",
    "command": "",
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "nice": "-n",
    "nohup": "",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g -D --user",
    "time": "-f -o",
    "timeout": "-k -s --kill-after --signal",
    "uvx": "--from --with --python",
    "xargs": "-I -L -n -P -d -a",
}
_RUNNERS = {"uv", "poetry", "pipx", "pdm"}
_DEEPEST = 8


class ProgramCall:
    def __init__(self, words: list[str], through: list[str], commands: list[ShellCommand]) -> None:
        self.words = words
        self.through = through
        """The programs that start it, outermost first."""
        self.commands = commands
        """The commands that it is written in, outermost first."""
        looked_up = words[0] == "$()" and _LOOKUP.search(self.written[0])
        self.program = looked_up[1] if looked_up else words[0].rpartition("/")[2]

    @property
    def written(self) -> list[str]:
        return self.commands[-1].written[-len(self.words) :]


def calls_in(line: str) -> list[ProgramCall]:
    return list(_calls(line, [], []))


def _calls(line: str, through: list[str], around: list[ShellCommand]) -> Iterator[ProgramCall]:
    for command in commands_in(line) if len(around) < _DEEPEST else []:
        if call := _unwrapped(command.words, through, [*around, command]):
            yield call
            for shell, script in _scripts(call):
                yield from _calls(script, [*call.through, shell], call.commands)


def _unwrapped(words: list[str], through: list[str], commands: list[ShellCommand]) -> ProgramCall | None:
    while words:
        name, rest = words[0].rpartition("/")[2], words[1:]
        if _ASSIGNMENT.match(words[0]):
            words = rest
            continue
        if name in _WRAPPERS:
            # The first argument of timeout is a duration.
            words = past_options(rest, _WRAPPERS[name].split())[name == "timeout" :]
        elif name in _RUNNERS and rest[:1] == ["run"]:
            words = past_options(rest[1:], ["--with", "--project", "--directory", "--python"])
        elif name.startswith("python") and "-m" in rest[:3]:
            words = rest[rest.index("-m") + 1 :]
        elif name == "find" and (action := next((w for w in rest if w in ("-exec", "-execdir")), None)):
            words = rest[rest.index(action) + 1 :]
        else:
            return ProgramCall(words, through, commands)
        through = [*through, name]
    return None


def past_options(words: list[str], valued: list[str]) -> list[str]:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in valued else 1
    return words[at:]


def _scripts(call: ProgramCall) -> Iterator[tuple[str, str]]:
    """The text that it has a shell run, with that shell's name."""
    command, arguments = call.commands[-1], call.words[1:]
    if call.program == "eval":
        yield "eval", " ".join(arguments)
    elif call.program in _SHELLS:
        operands = past_options(arguments, ["-o", "-O", "-eo", "-euo"])
        if any(re.fullmatch(r"-[a-z]*c[a-z]*", word) for word in arguments[: len(arguments) - len(operands)]):
            yield f"{call.program} -c", "".join(operands[:1])
        elif not operands:
            yield call.program, command.input
    elif call.program in ("echo", "printf", "cat"):
        for reader in (each.words for each in command.readers[:1] if each.words):
            if reader[0].rpartition("/")[2] in _SHELLS and not past_options(reader[1:], []):
                yield reader[0], command.input or " ".join(past_options(arguments, [])).replace("\\n", "\n")
