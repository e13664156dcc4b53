"""`laneherd agent attach`: goes to an agent's pane, or opens its session in this terminal."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil

from ...adapters.agents import kind_named
from ...adapters.agents.protocol import Turn
from ...adapters.process.children import Child
from ...adapters.process.engine_mark import mark_descendants
from ...adapters.process.environment import for_children
from ...adapters.process.isolation import environment_in
from ...core.agents.profile import Profile
from ...core.errors import Refusal
from .client import Client


def attach_to(client: Client, name: str) -> None:
    """The engine watches this process, so the agent is handed back however it ends."""
    own = [os.getpid(), psutil.Process().create_time()]
    found = client.post("/agent/attach", {"directory": str(Path.cwd()), "name": name, "process": own})
    if found["command"]:
        os.execvp(found["command"][0], found["command"])
    profile = Profile.model_validate(found["profile"])
    env = for_children(os.environ, found["withheld"]) | found["variables"]
    place, checkout = Path(found["directory"]), Path(found["checkout"])
    env = environment_in(place, checkout, env, found["variables"])
    turn = Turn("", profile, place, checkout, env, commands=tuple(found["commands"]), session=found["session"])
    interactive = kind_named(profile.kind).interactive
    assert interactive
    mark_descendants(client.home)
    # Ctrl-C is the agent's. A handler, unlike ignoring it, is not inherited.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    with tempfile.TemporaryDirectory() as scratch:
        launch = interactive(turn, Child(Path(scratch)))
        try:
            subprocess.run(launch.argv, cwd=launch.cwd, env=launch.env)
        except OSError as error:
            raise Refusal(f"cannot run {launch.argv[0]}: {error.strerror}", "put it on this shell's PATH") from None
    print(f"{name} is handed back.")
    if id := found["request"]:
        print(f'Request {id} covers none of your changes. To have them committed: laneherd reject {id} --reason "…"')
