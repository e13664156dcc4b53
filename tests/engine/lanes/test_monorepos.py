"""A lane passes at least what `laneherd check` demands, and the test merge is the tree that lands."""

import pytest

from support.project import board_text, plan_text

pytestmark = pytest.mark.anyio


async def test_tests_that_only_packages_have_run_in_the_lane_and_cannot_be_taken_out(herd, project):
    app = "test: ../kit/size\n\t@grep -qx 1 ../kit/size\n"
    kit = {"kit/Makefile": "test:\n\t@test ! -e weed\n", "kit/size": "1\n"}
    project.commit({"PLAN.md": plan_text(1), "app/Makefile": app, "other/Makefile": "test:\n\tfalse\n"} | kit)
    project.configure(commands={})
    project.script(
        f"""
        tick()
        write('kit/Makefile', 'all:\\n' if turn == 2 else {kit["kit/Makefile"]!r})
        write('kit/size', '2\\n' if turn == 3 else '1\\n'); write('kit/new')
        write('kit/weed') if turn == 1 else sh('rm -f kit/weed')
        """
    )
    await herd.start()
    [_, broken, taken_out, dependent], [request] = project.prompts(), herd.inbox
    assert "that a change reaches: app, kit, other" in herd.announcement.runs[-1]
    assert "The test in kit command" in broken and "No rule to make target" in taken_out
    assert "The test in app command" in dependent and "test in app passed" in request.text


async def test_a_packages_tests_run_on_the_test_merge_and_the_gate_requires_them(herd, project):
    rows = board_text(("a", "1", "now"), ("b", "2", "now"))
    project.commit({"PLAN.md": plan_text(2), "board.md": rows, "kit/Makefile": "test:\n\t@test ! -e 1 -o ! -e 2\n"})
    project.configure(approval="merge")
    project.script("tick(); write(f'kit/{phase}'); turn == 1 or hold()")
    await herd.start("board.md")
    first, second = sorted(herd.inbox, key=lambda request: request.lane)
    assert "the queue runs test, test in kit" in [
        item.reason for item in (await herd.merge("b", dry_run=True)).checklist
    ]
    await herd.decide(first)
    await herd.decide(second, until=lambda: len(project.prompts("2")) == 2 or len(project.merges()) == 2)
    assert len(project.merges()) == 1 and "The test in kit command" in project.prompts("2")[1]


async def test_build_output_and_a_fault_in_another_plan_fail_in_a_lane(herd, project):
    project.commit({"PLAN.md": plan_text(1), "docs/NEXT.md": plan_text(1)})
    project.script(
        """
        build()
        if turn == 1: write('dist/app.js'); open('docs/NEXT.md', 'a').write('- [ ] Water → P9\\n')
        else: sh('git rm -r dist; git checkout main docs')
        """
    )
    await herd.start()
    assert all(part in project.prompts()[-1] for part in ("dist: counts as build output", "docs/NEXT.md:"))


@pytest.mark.parametrize(
    ("commands", "told"),
    [
        ({"install": "echo good > soil", "test": "grep -q good soil"}, "The test command"),
        ({"lint": "echo good > soil", "test": "true"}, "only after changing these files"),
    ],
)
async def test_no_command_passes_by_changing_tracked_files_on_the_test_merge(herd, project, commands, told):
    project.commit({"soil": "good\n"})
    project.git("switch", "--quiet", "--create", "sand")
    project.commit({"soil": "bad\n"})
    project.git("switch", "--quiet", "main")
    project.configure(commands=commands)
    await herd.merge("sand")
    assert project.on_main("soil") == "good" and told in herd.inbox[0].text


async def test_the_owners_sparse_checkout_hides_nothing_from_the_test_merge(herd, project):
    project.commit({"near/a": "", "far/a": ""})
    project.git("switch", "--quiet", "--create", "weeds")
    project.commit({"far/weed": ""})
    project.git("switch", "--quiet", "main")
    project.git("sparse-checkout", "set", "near")
    project.configure(commands={"test": "! ls */weed"})
    await herd.merge("weeds")
    assert project.git("ls-tree", "--name-only", "main", "far/") == "far/a" and "far/weed" in herd.inbox[0].text
    assert not (project.root / "far").exists()


async def test_a_tracked_file_that_every_run_changes_anew_does_not_hold_up_the_merge(herd, project):
    project.commit({"runs.log": "old\n"})
    project.git("switch", "--quiet", "--create", "sand")
    project.commit({"soil": "sand\n"})
    project.git("switch", "--quiet", "main")
    project.configure(commands={"lint": "echo ran >> runs.log", "test": "! grep -q ran runs.log"})
    await herd.merge("sand")
    assert (project.on_main("soil"), project.on_main("runs.log")) == ("sand", "old")
