"""Follows a guide as its reader would: runs each `sh` block, and compares the `text` block that follows it.

In that output, a line of "…" stands for any lines, and a line that ends in "…" is cut short. A last line of "^C" means
that the reader interrupts the command once all before it has appeared. In a block marked `text racing`, lanes run side
by side: its excerpts may come in any order, and requests 1 and 2 may swap their numbers.
"""

import os
import re
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support.engine import eventually

GUIDES = sorted(Path(__file__).parents[2].glob("docs/guides/*.md"))
PATIENCE = 300
MASKS = {
    r"/\S+/python[\d.]*": "PYTHON",
    r"127\.0\.0\.1:\d+": "HOST",
    r"\d{4}-\d\d-\d\d": "DATE",
    r"\w{3} \d\d:\d\d:\d\d \S+": "TIME",
    r"\b[\d.]+ ?s\b": "SECONDS",
    r"\b[0-9a-f]{7,40}\b": "HASH",
}
RACING = {r"(request |approve |reject |\[)[12]\b": r"\1N"}


@dataclass
class Step:
    commands: str
    shown: str = "…"
    is_racing: bool = False
    is_interrupted: bool = False

    def fits(self, output):
        shown, output = self._masked(self.shown), self._masked(output)
        excerpts = [
            "".join(re.escape(line.removesuffix("…")) + (".*\n" if line.endswith("…") else "\n") for line in lines)
            for lines in map(str.splitlines, re.split(r"(?m)^ *…\n", shown))
        ]
        if self.is_racing:
            return all(re.search(f"(?m)^{excerpt}", output) for excerpt in excerpts)
        return bool(re.fullmatch(r"(?:.*\n)*?".join(excerpts), output))

    def _masked(self, text):
        for pattern, mask in (MASKS | RACING if self.is_racing else MASKS).items():
            text = re.sub(pattern, mask, text)
        return "".join(f"{line.rstrip()}\n" for line in text.splitlines())


def steps_in(markdown):
    steps = []
    for kind, text in re.findall(r"^```(.*)\n((?s:.*?))^```", markdown, re.MULTILINE):
        if kind == "sh":
            steps.append(Step(text))
        else:
            assert kind in ("text", "text racing") and steps[-1].shown == "…", f"no command has printed:\n{text}"
            steps[-1] = Step(steps[-1].commands, text.removesuffix("^C\n"), "racing" in kind, text.endswith("^C\n"))
    return steps


class Reader:
    """A shell in an empty home, with these programs on its PATH. Its directory and variables last from step to step."""

    def __init__(self, directory, *programs):
        self.home, self._state, self._output = directory.resolve() / "you", directory / "state", directory / "output"
        self.home.mkdir()
        self._state.touch()
        (commands := directory / "bin").mkdir()
        for program in programs:
            (commands / Path(program).name).symlink_to(Path(program).absolute())
        self.env = {"HOME": str(self.home), "PATH": f"{commands}:{os.environ['PATH']}", "LANG": "C.UTF-8"}

    def follow(self, markdown):
        *steps, tidying = steps_in(markdown)
        try:
            for step in steps:
                self._take(step)
        except BaseException:
            self._start(tidying.commands).wait(PATIENCE)
            raise
        self._take(tidying)

    def _take(self, step):
        with self._start(f"set -e\n{step.commands}") as shell:
            try:
                if step.is_interrupted:
                    eventually(lambda: shell.poll() is not None or step.fits(self._printed()), PATIENCE)
                    assert shell.poll() is None, "it has ended without Ctrl-C"
                    os.killpg(shell.pid, signal.SIGINT)
                assert shell.wait(PATIENCE) == 0 or step.is_interrupted, "it has failed"
                assert step.fits(self._printed()), f"the guide shows:\n{step.shown}"
            except (AssertionError, subprocess.TimeoutExpired) as fault:
                raise AssertionError(f"{step.commands}\nhas printed:\n{self._printed()}\n{fault}") from None
            finally:
                if shell.poll() is None:
                    os.killpg(shell.pid, signal.SIGKILL)
        print(step.commands, self._printed(), sep="")

    def _start(self, commands):
        script = f""". "$0"\n{commands}\n{{ export -p; printf 'cd %q\\n' "$PWD"; }} > "$0"\n"""
        with self._output.open("w") as output:
            return subprocess.Popen(
                ["bash", "-c", script, self._state],
                cwd=self.home,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                # A test run in the background would pass on that it ignores Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    def _printed(self):
        return self._output.read_text("utf-8", "replace").replace(str(self.home), "/home/you")
