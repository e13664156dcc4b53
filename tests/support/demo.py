"""The demo's board, with nobody answering its requests."""

import asyncio
import subprocess
from dataclasses import dataclass
from pathlib import Path

from laneherd.engine.setup.demo_repository import BOARD, create_demo


@dataclass
class Demo:
    root: Path

    def merges(self):
        log = subprocess.run(["git", "log", "--format=%s", "main"], cwd=self.root, capture_output=True, text=True)
        return log.stdout.splitlines()[:-1]


def start_demo(engine, directory, name="readability"):
    demo = Demo(asyncio.run(create_demo(directory / name, "command")))
    engine.run("start", BOARD, cwd=demo.root)
    return demo
