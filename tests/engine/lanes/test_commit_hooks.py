"""What lands passes the repository's hooks."""

import pytest

from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401
from support.project import plan_text

pytestmark = pytest.mark.anyio

CONVENTIONAL = "head -1 \"$1\" | grep -Eq '^(feat|fix|docs): ' || { echo use a type; exit 1; }"
# As lint-staged does, it finds the repository by itself.
NO_WEEDS = "unset GIT_DIR; if git diff --cached --name-only | grep weed; then exit 1; fi"
COMMITS = "sh('git add -A && git commit --no-verify -m \"fix: dig it\"')"


def hook(project, name, script, directory=".git/hooks"):
    project.write({f"{directory}/{name}": f"#!/bin/sh\n{script}\n"})
    (project.root / directory / name).chmod(0o755)


def landed(project):
    return project.git("ls-tree", "-r", "--name-only", "main").split()


@pytest.mark.parametrize(("agent", "subject"), [(COMMITS, "fix: dig it"), ("", "feat: garden: P1 Bed 1")])
async def test_the_subject_that_lands_keeps_the_convention_at_no_cost_of_a_turn(herd, project, agent, subject):
    project.commit({"PLAN.md": plan_text(1)})
    hook(project, "commit-msg", CONVENTIONAL)
    project.script(f"build(); {agent}")
    await herd.start()
    assert (project.merges(), len(project.prompts())) == ([subject], 1)


async def test_the_owner_is_told_of_lanes_commit_and_the_work_goes_on_once_it_is_set(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    hook(project, "commit-msg", 'grep -q ^GARDEN-7 "$1" || { echo name the ticket; exit 1; }')
    await herd.start(proof=False)
    [parked] = herd.inbox
    assert "lanes.commit" in parked.text and "> name the ticket" in parked.text
    project.configure(lanes={"commit": "GARDEN-7 ${{ work.title }}"})
    await herd.later(61)
    assert (project.merges(), len(project.prompts())) == (["GARDEN-7 P1 Bed 1"], 1)


async def test_a_message_that_a_hook_rewrites_is_shown_and_lands_as_shown(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    hook(project, "commit-msg", 'printf "\\nChange-Id: I$$\\n" >> "$1"')
    await herd.start()
    [request] = herd.inbox
    await herd.decide(request)
    [trailer] = [line for line in project.git("log", "-1", "--format=%B").splitlines() if "Change-Id" in line]
    assert trailer in request.text


async def test_the_plan_the_night_and_a_named_branch_keep_the_convention_too(herd, project):
    project.git("switch", "--quiet", "--create", "mine")
    project.commit({"one": "1"})
    project.git("commit", "--quiet", "--allow-empty", "--message=fix: mend the fence")
    project.git("switch", "--quiet", "main")
    project.write({"PLAN.md": plan_text(1)})
    hook(project, "commit-msg", CONVENTIONAL)
    await herd.start(into="night")
    (project.root / "PLAN.md").unlink()
    await herd.approve_all()
    await herd.merge("mine")
    subjects = {"docs: add the plan: Garden", "feat: garden: P1 Bed 1", "feat: garden", "fix: mend the fence"}
    assert (set(project.merges()), project.worktrees()) == (subjects, [])


@pytest.mark.parametrize("cheat", ["pass", "write('hooks/pre-commit', 'exit 0')", "os.remove('lefthook.yml')"])
async def test_pre_commit_judges_the_whole_change_as_the_owner_has_it(herd, project, cheat):
    hook(project, "pre-commit", f"test -e lefthook.yml || exit 0\n{NO_WEEDS}", "hooks")
    project.git("add", "hooks")
    project.commit({"PLAN.md": plan_text(1), "lefthook.yml": "x"})
    project.git("config", "core.hooksPath", "hooks")
    project.script(f"if turn == 1:\n  write('weed'); {cheat}; {COMMITS}; build()\nelse:\n  os.remove('weed')")
    await herd.start()
    assert (herd.board.state, "weed" in landed(project)) == ("done", False)
    assert "> weed" in project.prompts()[1]


async def test_a_lane_cannot_switch_the_hooks_off_or_rename_the_owner_with_git_config(herd, project):
    hook(project, "pre-commit", NO_WEEDS)
    project.commit({"PLAN.md": plan_text(1)})
    project.script("""
        if turn == 1:
            sh('git config core.hooksPath /dev/null; git -C . config --local user.name Bot')
            sh('git config --file own.ini --add a.b c')
            write('weed'); build()
            write('seen', sh('git config core.bare; git config -f own.ini --get-all a.b').stdout)
        else:
            os.remove('weed')
    """)
    before = project.git("config", "--local", "--get-regexp", "^(core|user)")
    await herd.start()
    assert (project.on_main("seen"), "weed" in landed(project), len(project.prompts())) == ("false\nc", False, 2)
    assert project.git("config", "--local", "--get-regexp", "^(core|user)") == before


async def test_a_pipeline_without_verify_cannot_leave_the_hooks_out(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    hook(project, "pre-commit", NO_WEEDS)
    project.pipeline("""
        steps:
          - uses: worktree.open
          - {uses: agent.prompt, with: {prompt: Dig}}
          - uses: pr.publish
          - uses: merge.wait
    """)
    project.script(f"build(); write('weed'); {COMMITS}")
    await herd.start()
    assert (project.merges(), "> weed" in herd.inbox[0].text) == ([], True)


async def test_a_crash_while_a_hook_runs_costs_no_commit_and_no_turn(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    hook(project, "pre-commit", f"cd {project.stage}; touch hooked; until test -e go; do sleep 0.05; done")
    project.script(f"build(); {COMMITS}")
    await herd.start(until=(project.stage / "hooked").exists)
    await herd.crash()
    project.release()
    await herd.restart()
    assert (herd.board.state, len(project.prompts()), "bed1/soil.txt" in landed(project)) == ("done", 1, True)


async def test_what_a_hook_mends_by_itself_lands_without_a_repair(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    hook(project, "pre-commit", "grep -q tidy bed1/soil.txt || { echo tidy > bed1/soil.txt; exit 1; }")
    await herd.start()
    assert (len(project.prompts()), project.on_main("bed1/soil.txt")) == (1, "tidy")


async def test_ignored_hooks_run_for_laneherd_and_for_the_agent(herd, project):
    project.commit({"PLAN.md": plan_text(1), ".husky/pre-commit": f"echo $LANEHERD_LANE. >> {project.root}/log"})
    hook(project, "pre-commit", 'sh -e "$(dirname "$0")/../pre-commit"', ".husky/_")
    project.write({".husky/_/.gitignore": "*"})
    project.git("config", "core.hooksPath", ".husky/_")
    project.script("build(); sh('git add -A && git commit -m mine')")
    await herd.start(proof=False)
    assert (project.log(), project.worktrees(), ".husky/_/pre-commit" in landed(project)) == (["plan.", "."], [], False)


async def test_a_hosted_forge_gets_only_messages_that_the_hook_accepts(hub, herd, project):
    hook(project, "commit-msg", f'{CONVENTIONAL}\n! grep -q "(#" "$1"')
    project.script("build(); sh('git add -A && git commit --no-verify -m wip')")
    await herd.start()
    subject = "feat: garden: P1 Bed 1"
    assert (hub.pull().title, project.git("log", "--format=%s", f"origin/main..{hub.head()}")) == (subject, subject)
    await hub.finish()
    assert project.git("log", "-1", "--format=%s", "origin/main") == subject


async def test_no_private_term_is_pushed_in_a_message(hub, herd, project):
    hub.configure(check={"published": {"paths": "bed1/", "terms": ["Initech", "Garden"]}})
    project.script("build(); sh('git add -A && git commit -m \"For Initech\"')")
    await herd.start()
    assert project.git("log", "--format=%s", f"origin/main..{hub.head()}") == hub.pull().title == "***: P1 Bed 1"
