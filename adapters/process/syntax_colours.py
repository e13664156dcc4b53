"""Syntax colours, from a process of their own.

On an odd file, one of a lexer's regular expressions can run for minutes. In the engine it would stop every thread.
"""

import atexit
import json
import sys
import threading
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

SECONDS = 2
"""Of processor time, for one text."""

Colours = list[tuple[int, str]]
"""Of one line: where each stretch ends, and its class."""

_COMMAND = (sys.executable, "-E", "-P", str(Path(__file__).with_name("lexer_program.py")))
_lock = threading.Lock()
_running = list[Popen[bytes]]()


def coloured_lines(path: str, text: str) -> list[Colours]:
    """As many as there is time for, and none if the language is unknown or the lexer fails. It blocks."""
    question = json.dumps([path, text, SECONDS]).encode() + b"\n"
    with _lock:
        # The program ends by itself when it has been idle, which shows only at the next question.
        for _ in range(2):
            with suppress(OSError, ValueError):
                return [[(end, name) for end, name in line] for line in json.loads(_answer_to(question))]
            _stop()
    return []


def _answer_to(question: bytes) -> bytes:
    if not _running:
        _running.append(Popen(_COMMAND, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, cwd="/"))
    [program] = _running
    assert program.stdin and program.stdout
    program.stdin.write(question)
    program.stdin.flush()
    return program.stdout.readline()


@atexit.register
def _stop() -> None:
    while _running:
        with suppress(OSError), _running.pop() as program:
            program.kill()
