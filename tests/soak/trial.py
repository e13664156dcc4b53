"""One soak, from an empty directory to what was seen.

The day takes 40 phases in five lanes through a real engine, Prefect server and Gitea, with `command` agents, and gives
up after 25 minutes. Stacks and batches are on, and CI runs only for pull requests into the base branch. The owner
approves, six times only once work is stacked on top, and answers `retry` for a killed agent. Any other request fails
the soak.
"""

import json
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import psutil

from soak import garden
from soak.checks import Seen
from soak.gauge import Gauge
from soak.laptop import Laptop, command_line, kill
from soak.line import Line
from soak.observing import Mirror, journalled, left_in_git
from soak.people import Ci, Owner
from soak.schedule import LATE, WRITES
from support.engine import LANEHERD, Engine
from support.forges.gitea import GiteaServer
from support.loopback import Room
from support.project import Project, clean_environment

LAST_WORDS = 120
"""Seconds for what is left to do once the board is done."""
FIELDS = ("seq", "time", "kind", "lane", "run", "data")


class Soak:
    def __init__(self, directory, schedule, say=print):
        self.directory, self.schedule, self.say = directory, schedule, say
        self._loops = []

    def run(self):
        with ExitStack() as stack:
            self._set_up(stack)
            start = self.project.git("rev-parse", "main")
            self.engine.run("start", "board.md", cwd=self.project.root)
            self.began = time.monotonic()
            self.deadline = self.began + self.schedule.limit
            with self._watching(), self._beside(self.ci.look, self.owner.look, self._measure):
                self._until("the first report", self._printed)
                for fault in self.schedule.faults:
                    self._strike(fault)
                self._until("the end of the board", lambda: self._told("board.done"))
                self.laptop.await_room()
                self.seconds = time.monotonic() - self.began
                self._at_last(self._has_delivered_all)
            # The engine, its watchdog and the server stay, and so do the two that wait to fork a supervisor. The
            # watcher's git comes and goes.
            idle = [] if self._at_last(lambda: len(self.laptop.processes()) <= 5) else self._processes()
            self.engine.run("down")
            self._at_last(lambda: not self.laptop.processes())
            return self._seen(start, [*idle, *self._processes()])

    def _set_up(self, stack):
        self.stage = stack.enter_context(GiteaServer(self.directory / "gitea")).stage()
        self.line, self.webhook = stack.enter_context(Line(self.stage.site.url)), stack.enter_context(Room())
        self.project = Project(self.directory, clean_environment(self.directory / "user"))
        garden.plant(self.project, self.schedule, self.stage, self.line, self.webhook)
        self.engine = Engine.seeded(self.directory / "home", self.project.env)
        self.laptop = stack.enter_context(Laptop(self.engine))
        self.ci, self.owner = Ci(self.stage, self.schedule), Owner(self.engine, self.project, self.schedule)
        self.gauge = Gauge(self.laptop, self.owner, self.schedule.rests)

    def _strike(self, fault):
        self._until(f"merge {fault.after}", lambda: self._merged() >= fault.after)
        with self._moment(fault) as programs:
            self.say(f"{time.monotonic() - self.began:4.0f} s, {self._merged():2} merged: {fault}")
            match fault.kind.split():
                case ["kill", "agent"]:
                    self._kill_agent(programs[0], fault)
                case ["kill", name]:
                    kill([victim := self._until(f"a {name} to kill", lambda: self.laptop.daemon(name))])
                    self._until(f"the {name}'s end", lambda: self.laptop.daemon(name) != victim)
                case ["freeze"]:
                    self.laptop.freeze(fault.seconds)
                case ["cut", _]:
                    self.line.cut(fault.seconds)
                case ["fill", _]:
                    self.laptop.fill_disk(fault.seconds)

    @contextmanager
    def _moment(self, fault):
        """Yields the programs that make it one."""
        what = f'the moment for "{fault}"'
        if fault.moment in WRITES:
            with self.line.catching(fault.moment) as caught:
                self._until(what, lambda: caught.is_set() or self._merged() > fault.after + LATE)
                if not caught.is_set():
                    self.say("The next fault is late, and does not wait for its moment.")
                yield []
        elif fault.moment == "any":
            yield []
        else:
            word = garden.AGENT if fault.moment == "agent" else garden.COMMAND
            yield self._until(what, lambda: self.laptop.running(word))

    def _kill_agent(self, part, fault):
        """With its git, which leaves a lock behind. After an odd number of merges its supervisor goes too."""
        with suppress(psutil.Error, StopIteration):
            agent = next(each for each in part.parents() if any("agent.py" in word for word in command_line(each)))
            agent.suspend()
            self.owner.killed.append(agent.environ()["LANEHERD_LANE"])
            return kill([*[agent.parent()] * (fault.after % 2), *agent.children(recursive=True), agent])
        # It had just ended.
        with self._moment(fault) as programs:
            return self._kill_agent(programs[0], fault)

    def _until(self, what, look):
        while not (found := look()):
            for loop in self._loops:
                if loop.done():
                    loop.result()
            assert self._watch.poll() is None, f"watch has ended: {(self.directory / 'watch.err').read_text()}"
            assert time.monotonic() < self.deadline, f"the time was up before {what}"
            assert not self._told("lane.failed"), self._told("lane.failed")
            assert not self._told("board.done") or look(), f"the board was done before {what}"
            time.sleep(0.2)
        return found

    def _at_last(self, look):
        """The checks say what is wrong if it never holds."""
        deadline = time.monotonic() + LAST_WORDS
        while not (holds := look()) and time.monotonic() < deadline:
            time.sleep(0.2)
        return holds

    @contextmanager
    def _beside(self, *looks):
        over = threading.Event()

        def loop(look):
            while not over.wait(1):
                look()

        with ThreadPoolExecutor(len(looks)) as threads:
            self._loops = [threads.submit(loop, look) for look in looks]
            try:
                yield
            finally:
                over.set()
        for each in self._loops:
            each.result()

    @contextmanager
    def _watching(self):
        """One `watch` has to last through it all."""
        argv = [LANEHERD, "watch", "--stream", "--all", "--json", "--heartbeat=0"]
        with (
            (self.directory / "watch.out").open("w") as out,
            (self.directory / "watch.err").open("w") as err,
            subprocess.Popen(argv, cwd=self.project.root, env=self.engine.env, stdout=out, stderr=err) as self._watch,
        ):
            try:
                yield
            finally:
                self._watch.kill()

    def _measure(self):
        self.gauge.look(self._merged(), len(self._printed()))

    def _printed(self):
        return [json.loads(line) for line in (self.directory / "watch.out").read_text().split("\n")[:-1]]

    def _told(self, kind):
        return {event["seq"]: event["text"] for event in self._printed() if event["kind"] == kind}

    def _merged(self):
        return len(self._told("pr.merged"))

    def _arrived(self):
        readers = {"watch": self._printed(), "the webhook": [each.json for each in self.webhook.taken]}
        return {name: [{key: event[key] for key in FIELDS} for event in events] for name, events in readers.items()}

    def _has_delivered_all(self):
        wanted = {event["seq"] for event in journalled(self.engine.home)}
        return all(wanted <= {event["seq"] for event in events} for events in self._arrived().values())

    def _processes(self):
        return [f"process {each.pid}: {' '.join(command_line(each))}" for each in self.laptop.processes()]

    def _seen(self, start, processes):
        mirror = Mirror(self.project, self.stage)
        return Seen(
            needs={phase: sorted(self.schedule.prerequisites(phase)) for phase in self.schedule.needs},
            red=self.schedule.red,
            pulls=mirror.pulls(),
            landed=mirror.landed(start),
            unticked=mirror.git("show", "main:PLAN.md").count("[ ]"),
            green=self.ci.green,
            stacked=self.ci.stacked,
            approved=self.owner.approved,
            events=journalled(self.engine.home),
            arrived=self._arrived(),
            leftovers=[*processes, *left_in_git(self.project, self.engine.home, mirror)],
            samples=self.gauge.samples,
        )
