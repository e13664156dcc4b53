"""The commands in a line of shell, as far as a guard needs them. It reads any text, and loads in no time."""

import re

_BLANK = re.compile(r"(?:[ \t\r]|\\\n|#[^\n]*)*")
_OPERATOR = re.compile(r"&>>?|[0-9]*(?:<<<|<<-?|>>|[<>]&|>\||[<>](?!\())|&&|\|\||\|&|[;&|()\n]")
_ORDINARY = re.compile(r"""[^ \t\r\n;&|()<>'"\\$`]+""")
_QUOTED = re.compile(r"""[^"\\$`]+""")
_ESCAPED_STRING = re.compile(r"\$'((?:\\.|[^'\\])*)'?", re.DOTALL)
_OPENING = {"{", "if", "case", "for", "while", "until"}
_CLOSING = {"}", "fi", "esac", "done"}
_JOINING = {"then", "elif", "else", "do", "!"}


class ShellCommand:
    def __init__(self) -> None:
        self.words: list[str] = []
        """Without their quotes. A substitution stands as `$()`."""
        self.written: list[str] = []
        self.input = ""
        """A here-document, or a here-string."""
        self.readers: list[ShellCommand] = []
        """Those that its output is piped through."""
        self.diverted = False
        """Its output goes to a file or into a substitution."""
        self.detached = False
        self.looped = False


def commands_in(line: str) -> list[ShellCommand]:
    """Those in substitutions and compound commands too."""
    reader = _Reader(line)
    reader.sequence("")
    return [command for command in reader.commands if command.words]


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self.commands: list[ShellCommand] = []
        self.documents: list[tuple[ShellCommand, str]] = []

    def sequence(self, end: str) -> None:
        """Reads up to `end`, which is `)`, a keyword that closes, or nothing."""
        command, first = ShellCommand(), len(self.commands)
        # What an operator applies to: one command or all in a compound one, the pipeline so far, and the whole list.
        stage: list[ShellCommand] = [command]
        feeding: list[ShellCommand] = []
        diverted_from: int | None = None
        while self._take(_BLANK) is not None and self.at < len(self.text):
            start, before = self.at, len(self.commands)
            operator = self._take(_OPERATOR)
            if operator is None:
                word, written = self._word(), self.text[start : self.at]
                keyword = "" if command.words else written
                if keyword in _CLOSING and end == "keyword":
                    break
                if keyword in _OPENING:
                    self.sequence("keyword")
                    stage += self.commands[before:]
                    for each in stage:
                        each.looped |= keyword in ("for", "while", "until")
                elif keyword not in _JOINING:
                    self.commands += [] if command.words else [command]
                    command.words.append(word)
                    command.written.append(written)
            elif operator == "(":
                self.sequence(")")
                stage += self.commands[before:]
                # `name() { …; }` has a second command in it.
                stage.append(command := ShellCommand())
            elif operator == ")" and end == ")":
                break
            elif "<" in operator or ">" in operator:
                self._redirect(operator, command, stage)
                if command.words == ["exec"] and command.diverted:
                    diverted_from = diverted_from or len(self.commands)
            elif operator == "\n" and feeding and len(stage) == 1 and not command.words:
                self._read_documents()
            else:
                if operator == "\n":
                    self._read_documents()
                for each in self.commands[first:] if operator == "&" else []:
                    each.detached = True
                command = ShellCommand()
                feeding = feeding + stage if operator in ("|", "|&") else []
                for each in feeding:
                    each.readers.append(command)
                stage = [command]
                first = first if operator in ("|", "|&", "&&", "||") else len(self.commands)
        for each in self.commands[diverted_from:] if diverted_from else []:
            each.diverted = True

    def _redirect(self, operator: str, command: ShellCommand, stage: list[ShellCommand]) -> None:
        self._take(_BLANK)
        target = self._word()
        if operator.endswith("<<<"):
            command.input = target
        elif "<<" in operator:
            self.documents.append((command, target))
        elif operator.startswith((">", "1>", "&>")) and target not in ("1", "2", "/dev/stdout", "/dev/stderr"):
            for each in stage:
                each.diverted = True

    def _read_documents(self) -> None:
        for command, mark in self.documents:
            # One that never ends is a shift, as in $((1 << 2)).
            if end := re.compile(rf"^\t*{re.escape(mark)}(?=\r?$|\))", re.MULTILINE).search(self.text, self.at):
                command.input, self.at = self.text[self.at : end.start()], end.end()
        self.documents = []

    def _word(self) -> str:
        parts: list[str] = []
        quoted = False
        while self.at < len(self.text):
            ahead = self.text[self.at : self.at + 2]
            if run := self._take(_QUOTED if quoted else _ORDINARY):
                parts.append(run)
            elif ahead in ("$(", "<(", ">(") or ahead[0] == "`":
                self._substitution()
                parts.append("$()")
            elif ahead[0] == "\\":
                self.at += 2
                parts.append(ahead if quoted and ahead[1:] not in '"\\$`\n' else ahead[1:].strip("\n"))
            elif ahead == "$'" and not quoted:
                parts.append((self._take(_ESCAPED_STRING) or "")[2:-1])
            elif ahead[0] == "'":
                parts.append(self._up_to("'"))
            elif ahead[0] in '"$':
                self.at += 1
                quoted ^= ahead[0] == '"'
                parts.append(ahead[0].strip('"'))
            else:
                break
        return "".join(parts)

    def _substitution(self) -> None:
        before = len(self.commands)
        if self.text[self.at] == "`":
            self.commands += commands_in(self._up_to("`"))
        else:
            self.at += 2
            self.sequence(")")
        for command in self.commands[before:]:
            command.diverted = True

    def _up_to(self, mark: str) -> str:
        end = self.text.find(mark, start := self.at + 1)
        self.at = len(self.text) if end < 0 else end + 1
        return self.text[start:end]

    def _take(self, pattern: re.Pattern[str]) -> str | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found and found[0]
