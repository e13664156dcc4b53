"""Commands that outlast a turn: the owner's, and those that a lane waits for."""

import os
import signal

import psutil
import pytest

from laneherd.adapters.process.children import Running
from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from laneherd.engine.agents import jobs as long_jobs
from laneherd.engine.agents.job_process import SEARCHED_BYTES, JobProcess
from laneherd.engine.hosts.staying_awake import StayingAwake
from laneherd.journal import long_jobs as rows
from support.driver import OWNER
from support.engine import eventually
from support.project import board_text, plan_text

pytestmark = pytest.mark.anyio

TWO_STEPS = """
steps:
  - {id: dig, uses: agent.prompt, with: {prompt: Dig}}
  - run: echo after >> log
"""


class Jobs:
    """A job is a shell script, in which `hold NAME` waits until the test releases that name."""

    def __init__(self, herd):
        self.herd, self.project = herd, herd.project

    async def start(self, script, caller=OWNER, env=None, **how):
        hold = f'hold() {{ until [ -e "{self.project.stage}/$1" ]; do sleep 0.02; done 2>/dev/null; }}; '
        # A shell that dies at once leaves its `sleep` behind, for which each stop would wait a second.
        hold += "trap 'exit 0' TERM; "
        asked = {"env": env or self.project.env, "command": ["sh", "-c", hold + script]}
        return await self.herd.post("/jobs/start", caller, **asked | how)

    async def by_agent(self, script, name=None, **how):
        """With what the agent's own `laneherd` would send."""
        [agent] = self.records("agents", **({"name": name} if name else {}))
        await self.herd.wait_for(lambda: self.project.prompts())
        env = self.project.env | {"LANEHERD_AGENT": agent.name}
        self.lane, self.agent = Caller("lane", agent.run), agent.name
        return await self.start(script, self.lane, env, **how)

    async def status(self, job=None, caller=OWNER, agent=None):
        return await self.herd.post("/jobs/status", caller, job=job, agent=agent)

    async def stop(self, job, caller=OWNER, agent=None):
        return await self.herd.post("/jobs/stop", caller, job=job, agent=agent)

    async def logs(self, job="1", caller=OWNER, **how):
        return (await self.herd.post("/jobs/logs", caller, job=job, **how)).output

    def records(self, table="long_jobs", **filters):
        with self.herd.journal.read() as tx:
            return getattr(tx, table).all(**filters)

    def process(self):
        return JobProcess(self.herd.services.home, self.records()[0])

    async def until(self, **filters):
        await self.herd.wait_for(lambda: any(filters.items() <= dict(job).items() for job in self.records()))

    def told(self):
        return [(event.kind, event.wakes) for event in self.herd.events() if event.kind.startswith("job.")]


@pytest.fixture
def jobs(herd):
    return Jobs(herd)


@pytest.fixture
async def in_a_turn(herd, project):
    project.script("hold()")
    await herd.launch(TWO_STEPS, until=project.prompts)


async def test_a_job_runs_in_the_caller_s_directory_and_its_end_is_one_event_that_wakes(jobs, herd, project):
    project.write({"bed/soil.txt": "loam\n"})
    await jobs.start("cat soil.txt; echo '3/4 dug' >&2; exit 3", directory=project.root / "bed", name="dig")
    await jobs.until(state="failed")
    [job] = await jobs.status("dig")
    assert (job.exit_code, job.progress.done, job.progress.total) == (3, 3, 4)
    assert (await jobs.logs(), await jobs.logs(lines=1)) == ("loam\n3/4 dug", "3/4 dug")
    assert jobs.told() == [("job.started", False), ("job.failed", True)]
    assert herd.events("job.failed")[0].text.endswith("exit code 3. The end of its output, quoted:\n> loam\n> 3/4 dug")


async def test_arguments_reach_the_program_untouched_and_a_missing_program_fails(jobs):
    await jobs.start("", command=["echo", "$HOME; *"])
    await jobs.start("", command=["no-such-spade"])
    await jobs.until(state="succeeded")
    await jobs.until(exit_code=127)
    assert await jobs.logs("echo") == "$HOME; *"
    assert "not found" in await jobs.logs("no-such-spade")


async def test_each_stall_is_one_notice_that_leaves_when_the_job_moves_or_ends(jobs, herd, project):
    await jobs.start(r"printf '\r1/3 ETA 5m'; hold a; printf '\r1/3 ETA 9m'; hold b; printf '\r2/3'; hold c")
    await jobs.until(progress=(1, 3))
    await herd.later(3500)
    assert not herd.inbox
    project.release("a")
    await herd.wait_for(lambda: "9m" in jobs.process().stdout())
    await herd.later(100)
    await herd.later(7200)
    assert [notice.text[:31] for notice in herd.inbox] == ["job 1 (sh) at 1/3 has not moved"]
    assert (await jobs.status())[0].stalled
    project.release("b")
    await jobs.until(progress=(2, 3))
    assert not herd.inbox
    await herd.later(3600)
    assert len(herd.inbox) == 1
    project.release("c")
    await jobs.until(state="succeeded", stalled=False)
    assert (herd.inbox, len(herd.events("job.stalled"))) == ([], 2)


async def test_progress_is_followed_through_much_output(jobs, project):
    await jobs.start(f"yes | head -c {2 * SEARCHED_BYTES}; printf 'at 1'; hold a; echo 2/30; hold b")
    # After a look in the middle of the output, the rest may be too little to move the offset.
    process = JobProcess(jobs.herd.services.home, jobs.records()[0])
    eventually(lambda: process.stdout().endswith("at 1"))
    await jobs.until(offset=2 * SEARCHED_BYTES)
    project.release("a")
    await jobs.until(progress=(12, 30))


async def test_a_job_without_progress_never_stalls_and_its_stop_wakes_nobody(jobs, herd):
    await jobs.start("echo ready; hold a", stall_after="1m")
    await herd.wait_for(jobs.process().stdout)
    await herd.later(86400)
    assert (await jobs.stop("1", Caller("coordinator", "ada"))).state == "stopped"
    assert jobs.told() == [("job.started", False), ("job.stopped", False)]
    assert herd.events("job.stopped")[0].text == "job 1 (sh) was stopped by the coordinator ada"


async def test_a_job_whose_engine_died_after_the_row_runs_once_with_the_caller_s_environment(
    jobs, herd, project, monkeypatch
):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(JobProcess, "release", lambda _: 1 / 0)
        await jobs.start('echo "$SEED" >> log', env=project.env | {"SEED": "beans"})
    herd.services.environments.clear()
    await jobs.until(state="succeeded")
    assert project.log() == ["beans"]


async def test_a_job_whose_engine_died_before_the_row_never_runs(jobs, herd, project, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(rows, "add", lambda *_: 1 / 0)
        await jobs.start("echo first >> log")
    await jobs.start("echo second >> log")
    await jobs.until(state="succeeded")
    assert project.log() == ["second"]
    assert list(herd.services.home.path.glob("jobs/*/*")) == [jobs.process().directory]


async def test_after_a_reboot_a_job_is_lost_and_not_run_again(jobs, herd, project):
    await jobs.start("echo $$ >> log; hold a")
    await herd.wait_for(project.log)
    program = psutil.Process(int(project.log()[0]))
    program.parent().kill()
    os.killpg(program.pid, signal.SIGKILL)
    await jobs.until(state="lost")
    await herd.later(60)
    assert (jobs.told()[1:], len(project.log())) == ([("job.lost", True)], 1)


async def test_the_owner_s_job_has_no_secrets_and_a_token_that_is_not_the_owner_s(jobs, herd, project):
    project.configure(lanes={"env": {"KEY": "${{ secrets.DEPLOY_KEY }}"}})
    hidden = {"DEPLOY_KEY": "hush-hush", "GH_TOKEN": "hush-forge", "PREFECT_API_KEY": "hush-prefect"}
    env = project.env | hidden | {"LANEHERD_COORDINATOR": "ada", "PASSED": "https://hush-hush@shed"}
    await jobs.start('env > log; echo "$PASSED"', env=env)
    await jobs.until(state="succeeded")
    got = dict(line.split("=", 1) for line in project.log())
    assert not got.keys() & {*hidden, "LANEHERD_COORDINATOR"}
    assert not {"hush-forge", "hush-prefect", herd.services.owner_token} & set(got.values())
    assert got["LANEHERD_TOKEN"]
    assert await jobs.logs() == "https://***@shed"
    for secret in hidden.values():
        with pytest.raises(Refusal, match="holds the value of a secret"):
            await jobs.start(f"echo {secret}", env=env)


async def test_names_and_the_number_of_running_jobs_are_limited(jobs, monkeypatch):
    monkeypatch.setattr(long_jobs, "MAX_RUNNING", 2)
    assert [(await jobs.start("hold a")).name for _ in range(2)] == ["sh", "sh-2"]
    with pytest.raises(Refusal, match="a job named sh is running"):
        await jobs.start("true", name="sh")
    with pytest.raises(Refusal, match="2 jobs are running"):
        await jobs.start("true")
    await jobs.stop("sh")
    await jobs.start("hold a", name="sh")
    assert (await jobs.status("sh"))[0].id == "3"


async def test_a_job_and_its_log_go_seven_days_after_its_end(jobs, herd):
    await jobs.start("echo dug")
    await jobs.until(state="succeeded")
    directory = jobs.process().directory
    await herd.later(6 * 86400)
    assert await jobs.logs() == "dug"
    await herd.later(86400)
    assert (await jobs.status(), directory.exists()) == ([], False)


async def test_a_running_job_keeps_the_machine_awake(jobs, herd):
    class Inhibitor(list):
        def set(self, wanted, env):
            self.append(wanted)

    awake = StayingAwake(herd.services, asked := Inhibitor())
    await jobs.start("hold a")
    await awake.look()
    await jobs.stop("1")
    await awake.look()
    assert asked == [True, False]


async def test_a_lane_waits_for_its_job_without_a_seat_and_is_told_its_outcome_once(jobs, herd, project):
    project.configure(lanes={"max": 1})
    project.commit({"PLAN.md": plan_text(2, "1 | - | bed1/** |\n2 | - | bed2/** |")})
    project.commit({"BOARD.md": board_text(("one", "1", ""), ("two", "2", ""))})
    project.script("hold(); build()")
    await herd.start("BOARD.md", until=project.prompts)
    await jobs.by_agent("hold a; echo 1/2; hold b; echo no rain; exit 2", name="one")
    project.release()
    await herd.run()
    assert (herd.lane("one").reason, herd.lane("two").state) == ("waits for job 1 (sh)", "done")
    project.release("a")
    await herd.wait_for(lambda: herd.lane("one").reason == "waits for job 1 (sh) at 1/2")
    project.release("b")
    await herd.wait_for(lambda: herd.board.state == "done")
    assert project.prompts("1")[1:] == [
        "Your job 1 (sh) at 1/2 has failed with exit code 2. The end of its output, quoted:\n"
        "> 1/2\n> no rain\n\nGo on with your work."
    ]
    assert jobs.told()[1:] == [("job.failed", False)]


@pytest.mark.parametrize(("looker", "prompts"), [("agent", 1), ("owner", 2)])
async def test_only_an_end_that_the_agent_has_seen_itself_is_not_told(jobs, herd, project, in_a_turn, looker, prompts):
    await jobs.by_agent("true")
    await jobs.until(state="succeeded")
    await jobs.status("1", *((jobs.lane, jobs.agent) if looker == "agent" else ()))
    project.release()
    await herd.run()
    assert (herd.job.state, len(project.prompts())) == ("completed", prompts)


async def test_a_message_reaches_a_waiting_agent_which_then_waits_on(jobs, herd, project, in_a_turn):
    await jobs.by_agent("hold a")
    await jobs.status("1", jobs.lane, jobs.agent)
    project.release()
    await herd.run()
    await herd.tell("message", jobs.agent, "How far?")
    assert str(herd.job.reason) == "waits for job 1 (sh)"
    await jobs.stop("1")
    await herd.run()
    assert project.prompts()[1:] == [
        "Your job 1 (sh) still runs. End your turn to wait for it.\n\nHow far?",
        "Your job 1 (sh) was stopped by the owner.\n\nGo on with your work.",
    ]


@pytest.mark.parametrize(("order", "how"), [("cancel", {}), ("skip", {"step": "dig"})])
async def test_the_end_of_its_step_stops_a_job_unless_it_is_detached(jobs, herd, project, in_a_turn, order, how):
    await jobs.by_agent("hold a")
    await jobs.by_agent("hold a", detach=True)
    project.release()
    await herd.run()
    await herd.order(order, **how)
    assert herd.job.ended
    assert [job.state for job in await jobs.status()] == ["stopped", "running"]
    project.release("a")
    await jobs.until(state="succeeded")
    assert (jobs.told()[2:], len(project.prompts())) == ([("job.stopped", False), ("job.succeeded", True)], 1)


async def test_a_lane_sees_and_stops_only_its_own_jobs(jobs, in_a_turn):
    await jobs.start("hold a")
    await jobs.by_agent("hold a")
    assert [job.id for job in await jobs.status(caller=jobs.lane)] == ["2"]
    for attempt in (jobs.status, jobs.logs, jobs.stop):
        with pytest.raises(Refusal, match='there is no job "1"'):
            await attempt("1", jobs.lane)
    with pytest.raises(Refusal, match="several running jobs are named sh"):
        await jobs.stop("sh")
    assert (await jobs.stop("sh", jobs.lane)).id == "2"
    assert jobs.process().state() == Running()
