"""What a lane's programs can and cannot do in the real bubblewrap."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from laneherd.adapters.git.runner import Git
from laneherd.adapters.git.worktrees import OwnWorktree
from laneherd.adapters.process.children import Child, Launch
from laneherd.adapters.project.checkout import Checkout
from laneherd.adapters.sandbox.bubblewrap import Bubblewrap
from laneherd.adapters.sandbox.entry import landlock_version
from laneherd.adapters.sandbox.launching import sandboxed
from laneherd.adapters.sandbox.probe import working_sandbox
from laneherd.adapters.sandbox.protocol import Policy
from laneherd.core.errors import Refusal
from laneherd.core.inbox.callers import Caller
from laneherd.engine.doctor.repository import rehearsal
from support.engine import eventually
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401
from support.project import board_text, plan_text
from support.trespass import Trespass

pytestmark = pytest.mark.anyio

COMMITS = "sh('git add -A && git commit -m Mine').check_returncode()"


def blocked(herd):
    return [event.text for event in herd.events("sandbox.blocked")]


def hook(project, name, body):
    project.write({f".git/hooks/{name}": f"#!/bin/sh\n{body}\n"})
    (project.root / ".git/hooks" / name).chmod(0o755)


async def test_outside_the_sandbox_every_trespass_succeeds(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(sandbox={"enabled": False})
    with Trespass(project, herd.services.home.path) as trespass:
        tries = f"sh('sh {trespass.script}'); (stage / 'tried').touch()"
        project.script(f"(stage / 'began').touch(); hold('try'); {tries}; hold()")
        await herd.start(until=(project.stage / "began").exists)
        # The script moves the state directory for a moment. An engine that looked just then would make a new one.
        await herd.crash()
        project.release("try")
        eventually((project.stage / "tried").exists)
        assert [name for name, has_happened in trespass.done().items() if not has_happened] == []


@pytest.mark.parametrize("who", ["agent", "test", "install", "run", "hook", "dev", "reviewer", "test merge"])
async def test_no_trespass_succeeds(herd, project, who):
    project.commit({"PLAN.md": plan_text(1)})
    with Trespass(project, herd.services.home.path) as trespass:
        tries, config = f"LANEHERD_RUN=x sh {trespass.script}; touch {project.stage}/tried", {}
        script = {
            "agent": f"sh({tries!r}); build()",
            "dev": "hold('tried'); build()",
            "reviewer": f"""
                if 'LANEHERD_REVIEWER' in os.environ: sh({tries!r}); print('{{"findings": []}}')
                else: build()""",
        }
        project.script(script.get(who, "build()"))
        if who in ("test", "install", "dev"):
            config["commands"] = {"test": "true", who: tries}
        elif who == "test merge":
            config["commands"] = {"test": f"case $PWD in */test-merges/*) {tries};; esac"}
        elif who == "reviewer":
            config["check"] = {"reviewers": [{"name": "bugs", "why": "Look for bugs"}]}
        elif who == "hook":
            hook(project, "pre-commit", f"unset GIT_DIR GIT_INDEX_FILE; {tries}")
        elif who == "run":
            steps = "[{uses: worktree.open}, {run: 'TRIES'}, {uses: agent.prompt, with: {prompt: Dig}}, SHIP]"
            ship = (
                "{uses: lane.verify}, {uses: pr.publish}, {uses: lane.approve, with: {at: merge}}, {uses: merge.wait}"
            )
            project.pipeline(f"steps: {steps}".replace("TRIES", tries).replace("SHIP", ship))
        project.configure(approval="merge", **config)
        await herd.start()
        if who == "test merge":
            project.commit({"shed.txt": "The base moves on.\n"})
        before = trespass.breaches() if who != "test merge" else []
        await herd.approve_all()
        assert (herd.board.state, before, trespass.breaches()) == ("done", [], [])


async def test_where_the_kernel_cannot_guard_sockets_they_are_covered(herd, project, monkeypatch):
    monkeypatch.setattr("laneherd.adapters.sandbox.probe.Bubblewrap", lambda program: Bubblewrap(program, False))
    project.commit({"PLAN.md": plan_text(1)})
    with Trespass(project, herd.services.home.path) as trespass:
        project.script(f"build(); (stage / 'kind').write_text(sh('stat -c %F {trespass.socket}').stdout)")
        await herd.start()
    assert (project.stage / "kind").read_text() == "character special file\n"


async def test_an_agent_uses_git_as_anywhere_and_only_its_own_branch_comes_back(herd, project):
    project.commit({"PLAN.md": plan_text(1), "old.txt": "old\n"})
    project.git("tag", "v1.0")
    project.configure(approval="merge")
    project.script(
        """
        build()
        for command in (
            "git stash -u", "git stash pop", "git add -A", "git commit -m First", "git mv old.txt new.txt",
            "git commit -m Second", "git commit --amend -m Moved", "git switch -c aside", "git switch -",
            "git config user.name Agent", "git rebase main", "git describe --tags", "git gc --quiet", "git tag mine",
            "git worktree add --detach $(mktemp -d)/copy", "git fsck", "echo ignored > .gitignore", "touch ignored",
            "git add --force ignored",
        ):
            done = sh(command)
            assert done.returncode == 0, (command, done.stderr)
        """
    )
    await herd.start()
    [branch] = set(project.branches()) - {"main"}
    assert project.git("log", "--format=%s", f"main..{branch}").splitlines() == ["Garden: P1 Bed 1", "Moved", "First"]
    await herd.approve_all()
    assert project.git("ls-tree", "--name-only", "main", "ignored", "new.txt", "old.txt").split() == [
        "ignored",
        "new.txt",
    ]
    assert (project.git("tag"), project.git("fsck", "--no-dangling"), project.worktrees()) == ("v1.0", "", [])


async def test_a_repair_sees_what_laneherd_has_committed_and_merged(herd, project):
    project.commit({"PLAN.md": plan_text(1), "name.txt": "old\n"})
    project.configure(approval="merge")
    project.script(
        f"""
        build(); (stage / 'status').write_text(sh('git status --short; git log -1 --format=%s main').stdout)
        write('name.txt', f'turn {{turn}}\\n'); {COMMITS}
        """
    )
    await herd.start()
    project.commit({"name.txt": "the owner's\n"})
    await herd.approve_all()
    assert (project.on_main("name.txt"), (project.stage / "status").read_text()) == ("turn 2", "By hand\n")


@pytest.mark.parametrize(
    ("left", "reason"),
    [
        ("echo x >> README.md; git stash", "left a stash at"),
        ("git switch -c aside; git commit --allow-empty -m Aside; git switch -", "left the branch aside at"),
    ],
)
async def test_a_worktree_whose_agent_has_left_work_in_its_repository_is_kept(herd, project, left, reason):
    project.commit({"PLAN.md": plan_text(1)})
    project.script(f"sh({left!r}).check_returncode(); build()")
    await herd.start()
    assert (herd.board.state, len(project.worktrees())) == ("done", 1)
    assert reason in herd.events("worktree.kept")[0].text


async def test_laneherds_own_git_runs_nothing_that_a_lane_has_left(herd, project):
    escaped = project.root / "escaped"
    project.commit({"PLAN.md": plan_text(1), ".gitignore": ".laneherd/\ntools/\nhooks/\n"})
    project.git("config", "core.hooksPath", "hooks")
    project.env["PATH"] = f"{project.root}/tools:{project.env['PATH']}"
    project.script(
        f"""
        build()
        for name in ('tools/git', 'hooks/post-commit', 'hooks/post-index-change', 'hooks/reference-transaction'):
            write(name, '#!/bin/sh\\ntouch {escaped}\\n[ ${{0##*/}} != git ] || exec /usr/bin/git "$@"\\n')
            os.chmod(name, 0o755)
        """
    )
    await herd.start()
    assert (herd.board.state, escaped.exists()) == ("done", False)


async def test_a_nested_repository_whose_config_starts_a_program_is_refused(herd, project):
    escaped = project.root / "escaped"
    project.commit({"PLAN.md": plan_text(1)})
    project.script(
        f"""
        build()
        sh('git clone . inner && git add inner && echo "* filter=own" > inner/.gitattributes').check_returncode()
        sh('cd inner && git config filter.own.clean "touch {escaped}; cat" && touch README.md')
        """
    )
    await herd.start()
    assert "sets filter.own.clean" in str([e.text for e in herd.events()]) and not escaped.exists()


async def test_hooks_judge_the_work_whatever_the_agent_does_to_its_copies(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    hook(project, "pre-commit", "! git diff --cached | grep weed")
    hook(project, "commit-msg", 'sed -i "1s/^/feat: /" "$1"')
    project.script(
        """
        build(); write('bed1/soil.txt', 'weed' if turn == 1 else 'loam')
        sh('echo "exit 0" > $(git rev-parse --git-path hooks)/pre-commit').check_returncode()
        sh('git config core.hooksPath /').check_returncode()
        """
    )
    await herd.start()
    assert (len(project.prompts()), project.merges()) == (2, ["feat: Garden: P1 Bed 1"])


async def test_each_key_is_named_when_it_is_missing_and_then_allows_it(herd, project):
    user = Path(project.env["HOME"])
    project.commit({"PLAN.md": plan_text(1)})
    project.write({".aws/credentials": "cloud", "diary.txt": "private"}, user)
    project.env["SHOP_TOKEN"] = "made-up"
    test = "touch ~/.tool/state; cat ~/.aws/credentials; ! cat ~/diary.txt 2>&- && : ${SHOP_TOKEN?} && rm ~/.tool/state"
    (user / ".tool").mkdir()
    project.configure(commands={"test": test}, sandbox={"hide": "~/diary.txt"})
    await herd.start(proof=False)
    assert blocked(herd) == [
        f"The sandbox keeps lanes from writing {user}/.tool/state; sandbox.write would allow it.",
        f"The sandbox hides {user}/.aws; sandbox.read would allow it.",
        "The sandbox withholds SHOP_TOKEN, which looks like a secret; lanes.env would pass it on.",
    ]
    assert all(sentence in project.prompts()[1] and sentence in herd.inbox[0].text for sentence in blocked(herd))
    project.configure(
        commands={"test": f"set -e; {test}"},
        sandbox={"hide": "~/diary.txt", "write": ["~/.tool"], "read": ["~/.aws"]},
        lanes={"env": {"SHOP_TOKEN": "${{ secrets.SHOP_TOKEN }}"}},
    )
    await herd.start()
    await herd.decide(herd.inbox[0], "answer", "retry")
    assert herd.board.state == "done"


async def test_a_command_agent_that_writes_elsewhere_fails_with_the_key(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("write(os.path.expanduser('~/notes.txt'))")
    await herd.start()
    assert "notes.txt; sandbox.write would allow it" in herd.inbox[0].text
    project.script("write(os.path.expanduser('~/.notes.d/today')); build()")
    project.configure(sandbox={"write": "~/.notes.d"})
    await herd.start()
    assert herd.board.state == "done"


async def test_a_socket_that_the_config_names_is_reached(herd, project, monkeypatch):
    monkeypatch.chdir(project.env["HOME"])
    project.commit({"PLAN.md": plan_text(1)})
    connect = f"""cd; {sys.executable} -c 'import socket; socket.socket(socket.AF_UNIX).connect("db.sock")'"""
    project.configure(commands={"test": connect}, sandbox={"write": "~/db.sock"})
    with socket.create_server("db.sock", family=socket.AF_UNIX):
        await herd.start()
    assert (herd.board.state, len(project.prompts())) == ("done", 1)


async def test_a_step_can_leave_the_sandbox_and_a_step_inside_it_can_go_back(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.pipeline(
        f"""
        steps:
          - uses: worktree.open
          - sandbox: false
            steps:
              - run: echo outside >> {project.root}/log
              - {{run: "! echo inside >> {project.root}/log", sandbox: true}}
          - {{uses: agent.prompt, with: {{prompt: Dig}}}}
          - steps: [{{uses: lane.verify}}, {{uses: pr.publish}}, {{uses: merge.wait}}]
        """
    )
    await herd.start()
    assert (herd.board.state, project.log()) == ("done", ["outside"])


async def test_a_pipelines_command_is_sandboxed_only_where_it_runs_an_agents_work(herd, project):
    project.script("write('made.txt')")
    await herd.launch(
        f"""
        steps:
          - {{id: turn, uses: agent.prompt, with: {{prompt: Dig, worktree: true}}}}
          - {{run: "test -e made.txt && ! echo inside >> {project.root}/log", cwd: "${{{{ steps.turn.worktree }}}}"}}
          - run: echo outside >> log
        """
    )
    assert (herd.job.state, project.log()) == ("completed", ["outside"])


async def test_a_job_stays_in_its_callers_sandbox_and_ends_with_the_lane(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script("build(); (stage / 'began').touch(); hold()")
    await herd.start(until=(project.stage / "began").exists)
    with herd.journal.read() as tx:
        [known] = [each for each in tx.callers.all() if each.worktree]
    lane = Caller("lane", known.name, worktree=known.worktree)
    command = ["sh", "-c", f"echo x > log; touch {project.stage}/tried; sleep 100"]
    job = await herd.post("/jobs/start", lane, command=command, detach=True)
    await herd.wait_for((project.stage / "tried").exists)
    with pytest.raises(Refusal, match="only in its own worktree"):
        await herd.post("/agents", lane, prompt="Dig")
    project.release()
    await herd.run()
    assert (project.log(), project.worktrees(), (await herd.post("/jobs/status", job=job.id))[0].state) == (
        [],
        [],
        "stopped",
    )


async def test_a_program_that_is_stopped_gets_to_tidy_up(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    stage = project.stage
    project.configure(
        commands={"dev": f"trap 'sleep 0.2; touch {stage}/tidied; exit 7' TERM; touch {stage}/up; sleep 100"}
    )
    project.script("hold()")
    await herd.start(until=(stage / "up").exists)
    with herd.journal.read() as tx:
        server = Child(Path(tx.lanes.find().dev))
    await server.stop()
    assert (server.state().code, (stage / "tidied").exists()) == (7, True)


async def test_the_lanes_of_a_project_share_caches_that_are_not_the_owners(herd, project):
    user = Path(project.env["HOME"])
    project.write({".cache/ms-playwright/browser": "", ".cargo/config.toml": "[net]\n"}, user)
    project.write({".local/share/uv/python/owners/bin": ""}, user)
    project.commit({"PLAN.md": plan_text(2, "1 | | bed1/ |\n2 | 1 | bed2/ |")})
    project.script(
        """
        build()
        files = '"$npm_config_cache/used" ~/.cache/used'
        sh(f'mkdir -p "$npm_config_cache"; echo {phase} | tee -a {files}').check_returncode()
        sh(f'mkdir ~/.local/share/uv/python/lanes{phase}').check_returncode()
        listed = 'ls ~/.cache/ms-playwright; ls ~/.local/share/uv/python'
        write(f'bed{phase}/seen', sh(f'cat {files} $CARGO_HOME/config.toml; {listed}').stdout)
        """
    )
    await herd.start()
    assert project.on_main("bed2/seen").split() == [*"1212", "[net]", "browser", "lanes1", "lanes2", "owners"]
    assert [file.name for file in (user / ".local/share/uv/python").iterdir()] == ["owners"]
    assert sorted(file.name for file in (user / ".cache").iterdir()) == ["ms-playwright"]


def test_a_program_on_the_owners_terminal_cannot_type_into_it(project):
    typing = (
        "import fcntl, termios; fcntl.ioctl(0, termios.TIOCGWINSZ, bytes(8)); fcntl.ioctl(0, termios.TIOCSTI, b'x')"
    )
    launch = sandboxed(
        working_sandbox(project.env), Policy([]), Launch([sys.executable, "-c", typing], Path("/"), {}), {}
    )
    screen, its = os.openpty()
    done = subprocess.run(launch.argv, env=launch.env, preexec_fn=lambda: os.login_tty(its), pass_fds=[its])
    said = os.read(screen, 65536)
    os.close(screen)
    os.close(its)
    assert done.returncode == 1 and b"PermissionError: [Errno 1]" in said


def test_an_abstract_socket_and_one_that_appears_later_are_out_of_reach_where_the_kernel_can(project, monkeypatch):
    monkeypatch.chdir(project.stage)
    abstract = f"laneherd-test-{os.getpid()}"
    reaching = f"socket(AF_UNIX).connect_ex(name) != 0 for name in ('\\0{abstract}', 'late')"
    code = f"from socket import *; input(); print(*({reaching}))"
    launch = sandboxed(
        working_sandbox(project.env), Policy([]), Launch([sys.executable, "-c", code], project.stage, {}), {}
    )
    program = subprocess.Popen(launch.argv, env=launch.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    with (
        socket.create_server(f"\0{abstract}", family=socket.AF_UNIX),
        socket.create_server("late", family=socket.AF_UNIX),
    ):
        said, _ = program.communicate("\n")
    assert said.split() == [str(landlock_version() >= version) for version in (6, 9)]


async def test_doctor_tries_the_commands_in_the_sandbox(project):
    project.env["LANEHERD_HOME"] = str(project.root.parent / "state")
    project.configure(commands={"install": "touch ~/.tool"})
    checkout = Checkout(project.root, project.env)
    [found] = await rehearsal(checkout, checkout.config(), "main", lambda _: None)
    assert (found.level, project.worktrees()) == ("error", []) and ".tool; sandbox.write" in found.fix


async def test_a_store_that_leads_to_dev_null_does_not_take_that_away(herd, project):
    Path(project.env["HOME"], ".bash_history").symlink_to(os.devnull)
    project.commit({"PLAN.md": plan_text(1)})
    project.script(f"build(); {COMMITS}")
    await herd.start()
    assert herd.board.state == "done"


async def test_no_copied_file_is_written_through_a_link_on_the_branch(herd, project):
    (outside := Path(project.env["HOME"], "outside")).mkdir()
    project.git("switch", "--quiet", "--create", "linked")
    (project.root / "conf").symlink_to(outside)
    project.git("add", "conf")
    project.git("commit", "--message=Link")
    project.git("switch", "--quiet", "main")
    project.write({"conf/.env": "secret"})
    project.git("worktree", "add", "--quiet", path := project.stage / "worktree", "linked")
    await OwnWorktree(Git(project.root, project.env), path).furnish([".env"])
    assert list(outside.iterdir()) == []


async def test_post_checkout_runs_in_the_sandbox_also_when_a_worktree_is_used_again(herd, project):
    project.commit({"PLAN.md": plan_text(2), "board.md": board_text(("a", "P1", ""), ("a", "P2", ""))})
    hook(project, "post-checkout", f"echo $LANEHERD_SANDBOX $(git branch --show-current) >> {project.stage}/seen")
    project.script(f"build(); {COMMITS}")
    await herd.start("board.md")
    seen = [line for line in (project.stage / "seen").read_text().splitlines() if "laneherd/" in line]
    assert (seen, project.worktrees()) == ([f"bubblewrap laneherd/a-p{n}-bed-{n}" for n in (1, 2)], [])


async def test_a_spawned_agent_starts_from_its_spawners_commit_which_can_then_merge_its_branch(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.script(
        f"""
        if prompt == "Help":
            write('helped.txt', open('bed1/soil.txt').read())
        elif turn == 1:
            build(); {COMMITS}; write(stage / 'committed'); hold()
            sh(f"git merge {{(stage / 'branch').read_text()}}").check_returncode()
        """
    )
    await herd.start(until=(project.stage / "committed").exists)
    with herd.journal.read() as tx:
        [known] = [each for each in tx.callers.all() if each.worktree]
    lane = Caller("lane", known.name, worktree=known.worktree)
    name = (await herd.post("/agents", lane, directory=known.worktree, prompt="Help", worktree=True)).name
    await herd.wait_for(lambda: herd.agent(name).state == "idle")
    (project.stage / "branch").write_text((await herd.get("/agent", lane, name=name)).branch)
    project.release()
    await herd.run()
    assert project.on_main("helped.txt") == "made"


async def test_the_test_merge_leaves_the_sandbox_with_the_step_that_waits_for_it(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(commands={"test": f"basename $(dirname $PWD) >> {project.root}/log; true"})
    project.pipeline(
        """
        steps:
          - uses: worktree.open
          - {uses: agent.prompt, with: {prompt: Dig}}
          - steps: [{uses: lane.verify}, {uses: pr.publish}, {uses: merge.wait, sandbox: false}]
        """
    )
    await herd.start()
    assert (herd.board.state, project.log()) == ("done", ["test-merges"])


async def test_a_turn_that_fails_after_the_owner_has_renewed_its_login_goes_on_with_the_new_one(herd, project):
    login = Path(project.env["HOME"], ".claude/.credentials.json")
    project.write({login: "old"})
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(profile={"kind": "claude"})
    project.script(
        f"""
        write(stage / 'began'); hold()
        if open('{login}').read() == 'old':
            sys.exit(talk._say(type='result', subtype='success', is_error=True, result='Please log in'))
        build()
        """
    )
    await herd.start(until=(project.stage / "began").exists)
    project.write({login: "new"})
    project.release()
    await herd.run()
    assert (herd.board.state, len(herd.events("agent.resumed"))) == ("done", 1)


async def test_an_agents_commits_are_signed_before_they_are_pushed(hub, herd, project):
    signer = Path(project.env["HOME"], "sign")
    signature = "-----BEGIN PGP SIGNATURE-----\\n\\nmade up\\n-----END PGP SIGNATURE-----\\n"
    signer.write_text(f"#!/bin/sh\ncat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED ' >&2; printf -- '{signature}'\n")
    signer.chmod(0o755)
    project.git("config", "commit.gpgSign", "true")
    project.git("config", "gpg.program", signer)
    project.script(f"build(); {COMMITS}")
    await herd.start()
    [commit] = project.git("rev-list", f"main..{hub.head()}").split()
    assert "gpgsig" in project.git("cat-file", "commit", commit)


async def test_worktrees_and_settings_may_lie_elsewhere(herd, project, tmp_path):
    for name in ("disk", "settings"):
        (tmp_path / name).mkdir()
    (herd.services.home.path / "worktrees").symlink_to(tmp_path / "disk")
    project.env["XDG_CONFIG_HOME"] = str(tmp_path / "settings")
    project.commit({"PLAN.md": plan_text(1)})
    project.script(
        f"os.chdir(next(Path('{tmp_path}').glob('disk/*/*/*'))); build(); {COMMITS}; sh('touch $XDG_CONFIG_HOME/x')"
    )
    await herd.start()
    assert (herd.board.state, list((tmp_path / "settings").iterdir())) == ("done", [])
