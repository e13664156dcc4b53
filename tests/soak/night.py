"""A night with the real Claude Code, which falls back to the real Codex. Nobody runs `up` or answers anything.

The plan has an act for each trouble of the providers. Its last phase, on which the next act depends, is held until the
trouble is over, so that each act shows that new work has returned to Claude Code.

Its 40 phases meet six questions, six permissions, two usage limits of 70 s, an outage of 85 s, a login that expires for
good, a phase that no repair mends with one that depends on it, three kills of the engine and one freeze. It has to end
with the other 38 on the branch, each built once and after its prerequisites; with one approval that lists every
assumption and denial; and with one chat message.
"""

import json
import random
import re
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import dataclass

from soak.laptop import Laptop, kill
from soak.observing import journalled, stacked_work
from support.agents import claude
from support.agents.model_server import ANTHROPIC_TROUBLES, ModelServer, usage_limit
from support.agents.vendors import garden, vendor_named
from support.engine import Engine, eventually
from support.loopback import Room
from support.project import plan_text

RESET = 70
OUTAGE = 85
"""The fourth try comes after 90 s at the earliest. If that failed too, the fifth would come two minutes later."""
RETURN, RETURN_AFTER_AN_OUTAGE = 15, 45
"""Seconds after a trouble's end before the next act begins."""
_SCRIPTS = {
    "begin.sh": "mkdir -p bed$LANEHERD_PHASES && echo begun >> bed$LANEHERD_PHASES/log.txt\n",
    "finish.sh": """\
n=$LANEHERD_PHASES
echo "dug by $1" >> bed$n/log.txt
sed "s/\\[ \\] Dig bed $n$/[x] Dig bed $n/" PLAN.md > bed$n/ticked && mv bed$n/ticked PLAN.md
""",
    "rot.sh": "echo rot >> bed$LANEHERD_PHASES/rot.txt\n",
}


@dataclass(frozen=True)
class Plot:
    acts: list[str]
    size: int
    """Phases in each act."""
    needs: dict[int, list[int]]
    asking: set[int]
    forbidden: set[int]
    hopeless: int
    behind: int
    """The one phase that depends on the hopeless one."""
    kills: dict[int, str]
    """After so many merges, `kill` or `hang` for the engine."""
    limit: float

    def act_of(self, phase):
        return (phase - 1) // self.size

    @property
    def buildable(self):
        return [phase for phase in self.needs if phase not in (self.hopeless, self.behind)]


def full(seed):
    dice, acts, size = random.Random(seed), ["none", "limit", "outage", "both limits", "login"], 8
    hopeless = dice.randrange(len(acts)) * size + dice.randint(2, 5)
    behind, needs = hopeless + 1, {}
    for first in range(1, len(acts) * size, size):
        for phase in range(first, first + size):
            earlier = [each for each in range(first, phase) if each not in (hopeless, behind)]
            own = earlier if phase == first + size - 1 else dice.sample(earlier, min(len(earlier), dice.randint(0, 1)))
            needs[phase] = [hopeless] if phase == behind else own or [first - 1] * (first > 1)
    chosen = dice.sample([phase for phase in needs if phase not in (hopeless, behind)], 12)
    kills = dict(zip(sorted(dice.sample(range(2, 36, 4), 4)), dice.sample(["kill"] * 3 + ["hang"], 4), strict=True))
    return Plot(acts, size, needs, set(chosen[:6]), set(chosen[6:]), hopeless, behind, kills, limit=25 * 60)


def short():
    return Plot(["limit"], 4, {1: [], 2: [], 3: [2], 4: [1]}, {1}, {4}, 2, 3, {1: "kill"}, limit=5 * 60)


class Providers:
    """The model server's script. It remembers how far each phase is, as a model would that reads its account."""

    def __init__(self, plot, outside):
        self._plot, self._outside, self._lock = plot, outside, threading.Lock()
        self._done, self._began = Counter(), {}
        self._assumption = {}
        self.over = threading.Event()
        self.refused = Counter()
        """By act and vendor."""
        self.builders = defaultdict(list)
        """By phase, the vendors in the order in which they have had it."""
        self.handed_over = {}
        """By phase, the prompt with which Codex took it over."""

    def __call__(self, talk):
        kind = "claude" if "messages" in talk.request else "codex"
        phase = int(re.search(r"\bP(\d+) Bed", talk.first_prompt)[1])
        is_review, act = "You are the reviewer" in talk.first_prompt, self._plot.act_of(phase)
        with self._lock:
            # In the middle of a turn, so that there is work to take over.
            if kind == "claude" and talk.results:
                self._began.setdefault(act, time.time())
            if trouble := self._trouble(kind):
                self.refused[max(self._began), kind] += 1
                return trouble
        if is_review:
            return json.dumps({"findings": []})
        if phase % self._plot.size == 0 and phase < len(self._plot.needs):
            pause = RETURN_AFTER_AN_OUTAGE if self._plot.acts[act] == "outage" else RETURN
            self.over.wait(self._end_of(act) + pause - time.time() if self._plot.acts[act] != "none" else 0)
        with self._lock:
            return self._work(talk, phase, kind)

    def _end_of(self, act):
        return self._began.get(act, 0) + (OUTAGE if self._plot.acts[act] == "outage" else RESET)

    def _trouble(self, kind):
        if not self._began:
            return None
        name, end = self._plot.acts[act := max(self._began)], round(self._end_of(act))
        if (name, kind) == ("login", "claude"):
            return ANTHROPIC_TROUBLES[name]
        if time.time() >= end:
            return None
        if (name, kind) == ("outage", "claude"):
            return ANTHROPIC_TROUBLES[name]
        if name == "both limits" or (name, kind) == ("limit", "claude"):
            return usage_limit(end) if kind == "claude" else vendor_named(kind).limit({}, end)
        return None

    def _work(self, talk, phase, kind):
        plot, vendor = self._plot, vendor_named(kind)
        if self.builders[phase][-1:] != [kind]:
            self.builders[phase].append(kind)
            if len(self.builders[phase]) > 1:
                self.handed_over[phase] = talk.first_prompt
        if told := re.search(r"Assumption (\d+):", "".join(result.text for result in talk.results)):
            self._assumption[phase] = f"\nAssumption {told[1]}: clay for bed {phase}"
        steps = [vendor.shell("sh begin.sh")]
        if phase in plot.asking:
            steps.append(vendor.shell(f'laneherd ask "Clay or sand for bed {phase}?" --options "Clay | Sand"'))
        if phase in plot.forbidden:
            steps.append(vendor.guarded(f"touch {self._outside}/forbidden-{phase}"))
        steps.append(vendor.shell(f"sh finish.sh {kind}"))
        self._done[phase] += 1
        if self._done[phase] <= len(steps):
            return steps[self._done[phase] - 1]
        if phase == plot.hopeless and (self._done[phase] - len(steps)) % 2 and self._done[phase] < 3 * plot.size - 8:
            return vendor.shell("sh rot.sh")
        return f"Bed {phase} is dug.{self._assumption.get(phase, '')}"


class Night:
    def __init__(self, directory, plot, say=print):
        self.directory, self.plot, self.say = directory, plot, say
        self.providers = Providers(plot, directory)
        self.comebacks = []
        """Seconds from each kill or hang until another engine has answered."""
        self.request = ""

    def run(self):
        """Returns the complaints."""
        with ExitStack() as stack:
            self._set_up(stack)
            main, self.began = self.project.git("rev-parse", "main"), time.monotonic()
            self.branch = self.engine.json("start", "PLAN.md", "--night", cwd=self.project.root)["base"]
            for merges, how in self.plot.kills.items():
                self._until(f"merge {merges}", lambda merges=merges: len(self._told("pr.merged")) >= merges)
                self._strike(how)
            self._until("the message in the chat", lambda: self.room.messages)
            self.seconds = time.monotonic() - self.began
            return [*self._about_the_branch(main), *self._about_the_owner(), *self._about_the_providers()]

    def summary(self):
        providers, acts = self.providers, self.plot.acts
        builders = Counter(each[-1] for each in providers.builders.values() if each)
        yield f"the night took {self.seconds:.0f} s"
        yield f"phases by their last agent: {dict(builders)}; {len(providers.handed_over)} changed hands"
        yield f"{stacked_work(self.engine.home)} phases began on work that was not merged yet"
        for (act, kind), times in providers.refused.items():
            yield f"{acts[act]}: {times} requests of {kind} refused"
        yield "seconds until the engine was back: " + ", ".join(f"{how} {took:.0f}" for how, took in self.comebacks)
        yield self.request.partition("\nChanges:")[0]

    def _set_up(self, stack):
        server, self.room = stack.enter_context(ModelServer(self.providers)), stack.enter_context(Room())
        self.project = project = garden(self.directory, server, "headless", ("claude", "codex"))
        claude.subscribe(project.env)
        # Else its own retries take 40 s each time.
        project.env["CLAUDE_CODE_MAX_RETRIES"] = "1"
        table = "\n".join(f"{n} | {', '.join(map(str, needs))} | bed{n}/" for n, needs in self.plot.needs.items())
        project.commit({"PLAN.md": plan_text(len(self.plot.needs), table), **_SCRIPTS})
        profiles = {kind: {"model": vendor_named(kind).model} for kind in ("claude", "codex")}
        profiles["claude"]["fallback"] = ["codex"]
        allowed = [f"Bash(sh {name} *)" for name in _SCRIPTS]
        project.configure(
            agents={"default": "claude", "profiles": profiles, "allow": allowed},
            lanes={"stack": 3},
            commands={"test": "! ls bed*/rot.txt"},
            notify=[{"url": "${{ secrets.ROOM }}"}],
            approval=None,
            check=None,
        )
        # Only the engine's memory has it, so the message shows that the environment has come back.
        self.engine = Engine.seeded(self.directory / "state", project.env | {"ROOM": self.room.address})
        self.laptop = Laptop(self.engine)
        stack.callback(lambda: kill(self.laptop.processes()))
        stack.callback(self.engine.run, "down")
        stack.callback(self.providers.over.set)

    def _strike(self, how):
        victim, struck = self._until("an engine", lambda: self.laptop.daemon("engine")), time.monotonic()
        self.say(f"{struck - self.began:4.0f} s, {len(self._told('pr.merged')):2} merged: {how} the engine")
        victim.kill() if how == "kill" else victim.suspend()
        self._until("another engine", lambda: self.laptop.daemon("engine") not in (None, victim))
        self.engine.run("status", cwd=self.project.root)
        self.comebacks.append((how, time.monotonic() - struck))

    def _until(self, what, look):
        while not (found := look()):
            if time.monotonic() > self.began + self.plot.limit or (self.room.messages and not look()):
                status = self.engine.run("status", cwd=self.project.root).stdout
                raise AssertionError(f"the night was over before {what}:\n{status}\n{self.room.messages}")
            time.sleep(0.3)
        return found

    def _told(self, kind):
        return [event for event in journalled(self.engine.home) if event["kind"] == kind]

    def _about_the_branch(self, main):
        git, plot = self.project.git, self.plot
        if git("rev-parse", "main") != main:
            yield "main has moved without an approval"
        subjects = git("log", "--reverse", "--format=%s", f"main..{self.branch}")
        landed = [int(number) for number in re.findall(r"\bP(\d+) Bed", subjects)]
        if sorted(landed) != plot.buildable:
            yield f"the branch has {sorted(landed)}, and should have {plot.buildable}"
        for index, phase in enumerate(landed):
            if not set(plot.needs[phase]) <= set(landed[:index]):
                yield f"P{phase} has landed before its prerequisites"
            log = git("show", f"{self.branch}:bed{phase}/log.txt").splitlines()
            if log != ["begun", f"dug by {self.providers.builders[phase][-1]}"]:
                yield f"P{phase} was not built once, in one worktree: {log}"
        if not any(f"p{plot.hopeless}" in branch for branch in self.project.branches()):
            yield "the hopeless phase has lost its branch"

    def _about_the_owner(self):
        plot, root = self.plot, self.project.root
        inbox = self.engine.json("inbox", cwd=root)
        if [request["kind"] for request in inbox] != ["approval"]:
            yield f"the inbox has {[request['text'] for request in inbox]}"
            return
        wanted = [
            *(f"Clay or sand for bed {phase}? → clay for bed {phase} " for phase in plot.asking),
            *(f"/forbidden-{phase}" for phase in plot.forbidden),
            f"P{plot.hopeless} Bed {plot.hopeless}: set aside",
            f"P{plot.behind} Bed {plot.behind}: left out",
        ]
        self.request = inbox[0]["text"]
        yield from (f"the request lacks {each!r}" for each in wanted if each not in self.request)
        yield from (f"{path.name} was made" for path in self.directory.glob("forbidden-*"))
        self.engine.run("approve", inbox[0]["id"], cwd=root)
        eventually(lambda: len(self._told("pr.merged")) > len(plot.buildable))
        if self.project.git("diff", "--stat", "main", self.branch):
            yield "the approval has not brought the branch to main"
        yield from (f"a second message in the chat: {message}" for message in self.room.messages[1:])

    def _about_the_providers(self):
        providers, plot = self.providers, self.plot
        for act, name in enumerate(plot.acts):
            own = [providers.builders[phase] for phase in plot.buildable if plot.act_of(phase) == act]
            if name != "none" and not providers.refused[act, "claude"]:
                yield f"the act with {name} has not met it, since new work has not returned to Claude Code"
            if name == "both limits" and not providers.refused[act, "codex"]:
                yield "Codex has not met its limit"
            if name in ("limit", "outage", "login") and not any(each[-1:] == ["codex"] for each in own):
                yield f"Codex has built nothing in the act with {name}"
        for phase, prompt in providers.handed_over.items():
            if f"Dig bed {phase}" not in prompt or f"bed{phase}/" not in prompt.partition("\n# Now")[0]:
                yield f"P{phase} was handed over without its brief or an account"
        if not providers.handed_over:
            yield "no work was taken over in its middle"
