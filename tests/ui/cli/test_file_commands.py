import json
import subprocess
import sys

import pytest
from typer.main import get_group

from laneherd.adapters.project.boards import find_boards
from laneherd.ui.cli.app import app
from support.engine import Engine
from support.project import board_text, plan_text

# macOS refuses the cap.
CAPPED = """
import resource, runpy, sys
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_AS, (500_000_000, 500_000_000))
runpy.run_module("laneherd", run_name="__main__")
"""


@pytest.fixture
def laneherd(project, tmp_path):
    """With no engine."""
    return lambda *args, **how: Engine(tmp_path / "home", project.env).run(*args, cwd=project.root, **how)


def test_validate_names_every_problem_with_its_file_and_line(laneherd, project):
    board = board_text(("a", "P1", "P9 merged")) + "| b | | [Gone](gone.md) | P1 | | |\n"
    project.write({"PLAN.md": plan_text(2), "board.md": board, "loop.md": plan_text(2, "1 | 2 | |\n2 | 1 | |")})
    project.pipeline("steps:\n- uses: pr.publsh")
    *problems, next = laneherd("validate", code=1).stderr.splitlines()
    assert [problem.split(": ")[0] for problem in problems] == [
        ".laneherd/pipelines/lane.yaml:2",
        "board.md:7",
        "board.md:8",
    ]
    assert next.startswith("Next: ")
    [cycle] = json.loads(laneherd("validate", "loop.md", "PLAN.md", "--json", code=1).stdout)["problems"]
    assert (cycle["file"], cycle["line"], "P1 waits for P2, which waits for P1" in cycle["message"]) == (
        "loop.md",
        7,
        True,
    )


def test_a_plan_saved_on_windows_reads_like_a_clean_one_and_utf_16_is_named(laneherd, project):
    (project.root / "PLAN.md").write_bytes(plan_text(1).replace("\n", "\r\n").encode("utf-8-sig"))
    shown = json.loads(laneherd("plan", "show", "PLAN.md", "--json").stdout)
    assert (shown["title"], shown["phases"][0]["title"], shown["phases"][0]["total"]) == ("Garden", "Bed 1", 1)
    (project.root / "PLAN.md").write_bytes(plan_text(1).encode("utf-16"))
    assert laneherd("validate", code=1).stderr.startswith("PLAN.md:1: not UTF-8 text")


def test_wrong_usage_exits_with_2(laneherd):
    assert "--reason" in laneherd("reject", "1", code=2).stderr


@pytest.mark.parametrize("name", ["pipeline.yaml", "config.yaml"])
@pytest.mark.parametrize(
    ("text", "times", "limit"),
    [
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
            1,
            "100,000 values",
        ),
        ("[" * 10_000 + "]" * 10_000, 1, "50 levels"),
        ("- " * 10_000, 1, "50 levels"),
        ("x" * 1_000_000, 100, "1,000,000 bytes"),
    ],
    ids=["aliases", "brackets", "dashes", "size"],
)
def test_a_huge_file_is_refused_under_a_memory_cap_and_the_limit_is_named(project, name, text, times, limit):
    with (project.root / name).open("w") as file:
        file.writelines([text] * times)
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, "validate", name],
        cwd=project.root,
        env=project.env,
        capture_output=True,
        text=True,
    )
    (project.root / name).unlink()
    assert done.returncode == 1 and done.stderr.startswith(f"{name}:") and f"limit of {limit}" in done.stderr


def test_validate_names_a_profile_that_could_not_start(laneherd, project):
    project.configure(profile={"tools": ["Read"]})
    project.write({".laneherd/agents/scout.md": "---\nkind: codex\ndeny-tools: Read\n---\nLook around.\n"})
    problems = json.loads(laneherd("validate", "--json", code=1).stdout)["problems"]
    assert [problem["file"] for problem in problems] == [".laneherd/agents/scout.md", ".laneherd/config.yaml"]
    assert ['"deny_tools"' in problems[0]["message"], '"tools"' in problems[1]["message"]] == [True, True]


def test_plan_board_writes_what_start_finds_and_replaces_an_edited_one_only_when_told(laneherd, project):
    project.write({"docs/plans/garden.md": plan_text(2, "1 | | |\n2 | | |")})
    assert "with 2 lanes" in laneherd("plan", "board", "docs/plans/garden.md").stdout
    [board] = find_boards(project.root)
    board.write_text(edited := board.read_text().replace("bed-2", "roses"))
    assert "--force" in laneherd("plan", "board", "docs/plans/garden.md", code=1).stderr
    assert (
        "no board" in laneherd("plan", "board", "docs/plans/garden.md", "--force", "--out", "README.md", code=1).stderr
    )
    assert board.read_text() == edited


def test_plan_board_takes_one_of_several_tags(laneherd, project):
    tasks = {"tasks": [{"id": 1, "title": "Dig", "status": "pending"}]}
    project.write({"tasks.json": json.dumps({"master": tasks, "shed": tasks})})
    assert "name one of master, shed" in laneherd("plan", "board", "tasks.json", "--tag", "hut", code=1).stderr
    assert "board-shed/board.md, with 1 lane" in laneherd("plan", "board", "tasks.json", "--tag", "shed").stdout
    [board] = find_boards(project.root)
    assert "| shed-1 |" in board.read_text()


def test_plan_board_takes_a_plans_folder(laneherd, project):
    project.write({"specs/pond/tasks.md": "## Phase 1: Dig\n- [ ] Dig\n"})
    assert "[Plan](../../../specs/pond/tasks.md)" in laneherd("plan", "board", "specs/pond", "--dry-run").stdout
    assert "\n- specs/pond/tasks.md\n" in laneherd("plan", "board", "specs", code=1).stderr


def test_plan_board_writes_none_for_a_finished_plan(laneherd, project):
    project.write({"TODO.md": "- [x] Dig\n"})
    assert "every phase of TODO.md is done" in laneherd("plan", "board", "TODO.md", code=1).stderr
    assert not find_boards(project.root)


def test_help_shows_the_main_commands_and_help_all_the_rest_by_task(laneherd):
    short, whole = laneherd("--help").stdout, laneherd("--help-all").stdout
    assert "\n  approve " in short and "handover" not in short and "laneherd --help-all lists all " in short
    assert "\nDecide:\n  inbox " in whole
    assert [name for name in get_group(app).commands if f"\n  {name} " not in whole] == []
    assert (short + whole).isascii() and "\x1b" not in short + whole


def test_completion_and_suggestions_know_the_commands_that_help_leaves_out(laneherd):
    for typed, word, offered in [("plan b", "2", "board\n"), ("hando", "1", "handover\n")]:
        asked = {"_LANEHERD_COMPLETE": "complete_bash", "COMP_WORDS": f"laneherd {typed}", "COMP_CWORD": word}
        assert laneherd(env=asked).stdout == offered
    assert "Did you mean 'handover'" in laneherd("handovr", code=2).stderr


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("approve", ["[OPTIONS] ID...\n", "\n  ID  A request"]),
        ("plan new", ["[OPTIONS] [GOAL]\n", "\n  GOAL  What "]),
        ("pane read", ["--terminal tmux|herdr ", "--lines N "]),
    ],
)
def test_help_names_values_without_braces_or_types(laneherd, command, shown):
    text = laneherd(*command.split(), "--help").stdout
    assert [each for each in shown if each not in text] == []


def test_a_pipeline_is_known_by_its_ending_in_any_case(laneherd, project):
    project.write({"pipe.YAML": "steps: [{run: 'true'}]"})
    assert laneherd("validate", "pipe.YAML").stdout == "pipe.YAML: ok\n"


def test_a_title_that_the_locale_cannot_spell_is_shown_all_the_same(laneherd, project):
    project.write({"PLAN.md": "## Phase 1: Café\n- [ ] a\n"})
    project.env |= {"LC_ALL": "C", "PYTHONUTF8": "0"}
    assert "P1  Caf?" in laneherd("plan", "show", "PLAN.md").stdout
