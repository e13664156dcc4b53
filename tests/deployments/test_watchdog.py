import json
import shutil
import signal
import time
from pathlib import Path

import psutil
import pytest

from laneherd.adapters.system.crash_loop import CrashLoop
from laneherd.deployments import daemon, lifecycle
from support import quick_daemons
from support.contents import contents_under
from support.engine import Engine, eventually, kill
from support.loopback import Room

SECRET = "canary-of-the-garden-0123456789"
HANDED = "if start == 1: services.environments['garden'] = {'GARDEN_TOKEN': open('../secret').read()}\n"


class Guarded(Engine):
    def begin(self, script=""):
        self.script(script)
        self.home.path.with_name("secret").write_text(SECRET)
        with daemon.start_lock(self.home):
            self.home.claim_endpoint("engine_port")
            lifecycle._start_engine(self.home, self.env | {"PYTHONPATH": str(Path(__file__).parents[1])})

    def script(self, script):
        self.home.path.with_name("script.py").write_text(HANDED + script)

    def starts(self):
        file = self.home.path.with_name("starts")
        return [*map(json.loads, file.read_text().split("\n")[:-1])] if file.exists() else []

    def serving(self, other_than=None):
        file = self.home.path.with_name("starts.serving")
        return eventually(
            lambda: file.exists() and str(pid := self.pid()) == file.read_text() != str(other_than) and pid
        )

    def processes(self):
        found = psutil.process_iter(["environ"])
        return [each for each in found if (each.info["environ"] or {}).get("LANEHERD_HOME") == str(self.home.path)]

    def holds_the_secret(self):
        files = [*contents_under(self.home.path).values()]
        return SECRET in repr([files, [(each.cmdline(), each.environ()) for each in self.processes()]])


@pytest.fixture
def guarded(tmp_path, user_environment, monkeypatch):
    monkeypatch.setattr(daemon, "_MODULES", daemon._MODULES | quick_daemons.MODULES)
    yield (guarded := Guarded(tmp_path / "home", user_environment))
    lifecycle.bring_down(guarded.home)
    eventually(lambda: not guarded.processes(), 10)


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_the_watchdog_and_the_engine_replace_each_other_and_keep_the_environments(guarded, fate):
    guarded.begin()
    first, watchdog = guarded.serving(), guarded.pid("watchdog")
    eventually(guarded.home.watched.exists)
    guarded.home.watched.unlink()
    psutil.Process(watchdog).send_signal(fate)
    eventually(guarded.home.watched.exists)
    assert guarded.pid("watchdog") != watchdog and guarded.pid() == first

    psutil.Process(first).send_signal(fate)
    guarded.serving(other_than=first)
    assert guarded.starts()[1] == {"ends": ["hung" if fate == signal.SIGSTOP else "ended"], "has": ["garden"]}
    assert len(guarded.processes()) == 2 and not guarded.holds_the_secret()


def test_a_blocked_loop_is_ended_after_its_stack_is_logged(guarded):
    at_the_first_missed_pulse = "from laneherd.deployments import guard as module; module.HANG = 2 * module.PULSE\n"
    stuck = "def stuck_here(): __import__('time').sleep(300)\nif start == 1: later = stuck_here"
    guarded.begin(at_the_first_missed_pulse + stuck)
    eventually(lambda: len(guarded.starts()) == 2)
    assert guarded.starts()[1]["ends"] == ["hung"]
    before_the_signal = guarded.home.log("engine").read_text().partition("watchdog: ")[0]
    assert "in stuck_here" in before_the_signal


def test_neither_a_long_start_nor_a_freeze_of_everything_is_a_hang(guarded):
    guarded.begin(f"if start == 2: __import__('time').sleep({2 * quick_daemons.HANG})")
    kill(first := guarded.serving())
    second, both = guarded.serving(other_than=first), guarded.processes()
    for act, seconds in ((psutil.Process.suspend, 2 * quick_daemons.HANG), (psutil.Process.resume, 0.4)):
        for process in both:
            act(process)
        time.sleep(seconds)
    assert (guarded.pid(), len(guarded.starts()), guarded.processes()) == (second, 2, both)


def test_an_engine_that_has_never_served_is_not_started_again(guarded):
    guarded.begin("raise ValueError")
    eventually(lambda: not guarded.processes())
    assert (len(guarded.starts()), CrashLoop.of(guarded.home)) == (1, None)


def test_down_is_final_while_a_restart_is_due(guarded):
    guarded.begin()
    guarded.serving()
    with guarded.dead():
        time.sleep(0.2)
    lifecycle.bring_down(guarded.home)
    eventually(lambda: not guarded.processes(), 5)
    assert guarded.run("status", code=1).stderr == "the engine is not running\nNext: laneherd up\n"
    assert not guarded.home.watched.exists()


def test_a_deleted_home_leaves_no_process_and_is_not_made_again(guarded):
    guarded.begin()
    guarded.serving()
    eventually(guarded.home.watched.exists)
    shutil.rmtree(guarded.home.path)
    eventually(lambda: not guarded.processes(), 10)
    assert not guarded.home.path.exists()


def test_a_full_disk_and_an_absent_journal_or_server_are_no_crash_loop(guarded):
    guarded.begin(
        "import httpx, os; from laneherd.journal.db.errors import JournalUnavailable\n"
        "faults = [OSError(28, 'full'), ExceptionGroup('', [httpx.ConnectError('')]), JournalUnavailable('away')]\n"
        "faults[1].exceptions[0].__context__ = faults[1]\n"
        "if start > 1 and not os.path.exists('../over'): raise ValueError from faults[min(start // 3, 2)]"
    )
    kill(first := guarded.serving())
    eventually(lambda: "the journal cannot be used: away" in daemon.Daemon(guarded.home, "watchdog").note())
    guarded.home.path.with_name("over").touch()
    guarded.serving(other_than=first)
    assert guarded.starts()[-1] == {"ends": ["ended"], "has": ["garden"]}


def test_chat_hears_once_of_an_engine_that_is_kept_from_coming_back(guarded):
    guarded.env["STALL"] = "0.01"
    with Room() as chat:
        guarded.begin(
            "from types import SimpleNamespace as Channel\n"
            f"services.alarm_channels = {{'garden': ('Garden', [Channel(url='{chat.address}', secret=None)])}}\n"
            "if start > 1: raise OSError(28, 'No space left on device')"
        )
        kill(guarded.serving())
        eventually(lambda: chat.messages and not guarded.pid("alarm"))
        later = len(guarded.starts()) + 2
        eventually(lambda: len(guarded.starts()) >= later)
    assert (len(chat.messages), guarded.pid("alarm")) == (1, None)
    assert "has not come back" in chat.messages[0]


def test_a_crash_loop_stops_and_reaches_every_channel_once_with_its_cause_masked(guarded):
    with Room() as chat, Room() as hook:
        channels = [{"url": chat.address}, {"url": hook.url, "secret": "${{ secrets.GARDEN_TOKEN }}"}]
        guarded.begin(
            f"from types import SimpleNamespace as Channel; channels = {channels}\n"
            "own = [Channel(**{'secret': None} | each) for each in channels]\n"
            "if start == 1: services.alarm_channels = {'garden': ('Garden', own), 'shed': ('Shed', own[:1])}\n"
            "else: raise ValueError('the hose is cut at ' + services.environments['garden']['GARDEN_TOKEN'])"
        )
        kill(guarded.serving())
        eventually(lambda: not guarded.processes())

    assert len(guarded.starts()) == 5 and not guarded.home.watched.exists()
    [message], [posted] = chat.messages, [each.json for each in hook.taken]
    assert (posted["kind"], posted["project"]) == ("engine.gave_up", "Garden")
    watched = json.loads(guarded.run("watch", "--json", code=1).stdout)
    for text in (message, posted["text"], watched["text"], guarded.run("status", code=1).stderr):
        assert "crashed 5 times within a minute" in text and "ValueError: the hose is cut at ***" in text
