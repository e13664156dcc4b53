"""Runs Pygments for `syntax_colours.py`: a line of JSON in, and a line of JSON out. It imports nothing of laneherd."""

import json
import posixpath
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NoReturn

from pygments import lexers, token

_CLASSES: dict[Any, str] = {
    token.Comment: "c",
    token.Comment.Preproc: "k",
    token.Keyword: "k",
    token.Keyword.Constant: "n",
    token.Keyword.Type: "t",
    token.Operator.Word: "k",
    token.String: "s",
    token.String.Escape: "n",
    token.String.Interpol: "n",
    token.Number: "n",
    token.Name.Constant: "n",
    token.Name.Builtin: "n",
    token.Name.Attribute: "n",
    token.Name.Function: "f",
    token.Name.Decorator: "f",
    token.Name.Class: "t",
    token.Name.Exception: "t",
    token.Name.Tag: "g",
    token.Generic.Heading: "f",
    token.Generic.Subheading: "f",
}
_PREFERRED = {".h": "c", ".m": "objective-c", ".pl": "perl", ".sql": "sql", ".html": "html", ".xml": "xml", ".r": "r"}
"""Endings that several languages claim."""
_IDLE_SECONDS = 300
"""It then ends, and gives its memory back."""


def main() -> None:
    signal.signal(signal.SIGPROF, _give_up)
    signal.alarm(_IDLE_SECONDS)
    for line in sys.stdin:
        signal.alarm(_IDLE_SECONDS)
        path, text, seconds = json.loads(line)
        found = list[list[tuple[int, str]]]()
        if lexer := _lexer_for(posixpath.basename(path)):
            # Only a signal can interrupt a regular expression, and only in a process's main thread.
            with suppress(TimeoutError):
                signal.setitimer(signal.ITIMER_PROF, seconds)
                found.extend(_coloured_lines(lexer, text))
                signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(found), flush=True)


def _give_up(*_: object) -> NoReturn:
    raise TimeoutError


def _coloured_lines(lexer: Any, text: str) -> Iterator[list[tuple[int, str]]]:
    line, at = list[tuple[int, str]](), 0
    for _, kind, value in lexer.get_tokens_unprocessed(text):
        *ended, rest = value.split("\n")
        for part in ended:
            yield [*line, (at + len(part), _class_of(kind))]
            line, at = [], 0
        if rest:
            at += len(rest)
            if line and line[-1][1] == _class_of(kind):
                line.pop()
            line.append((at, _class_of(kind)))


@cache
def _class_of(kind: Any) -> str:
    return "" if kind is None else _CLASSES.get(kind) or _class_of(kind.parent)


def _lexer_for(name: str) -> Any:
    language = _languages().get(name) or _languages().get(posixpath.splitext(name)[1].lower())
    return language and lexers.get_lexer_by_name(language)  # pyright: ignore[reportUnknownMemberType]


@cache
def _languages() -> dict[str, str]:
    """By a file's name or ending. Pygments' own search tries every pattern, and loads every plugin."""
    found = dict[str, str]()
    # Of two that claim an ending, the one with the shorter name is the plain language, and the other a dialect.
    for _, aliases, patterns, _ in sorted(lexers.get_all_lexers(plugins=False), key=lambda each: -len(each[0])):
        found |= {pattern.removeprefix("*"): aliases[0] for pattern in patterns if aliases}
    return found | _PREFERRED


if __name__ == "__main__":
    main()
