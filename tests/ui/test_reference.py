import ast
import re
from pathlib import Path

import pytest

from laneherd.core.inbox.event_kinds import GROUPS, KINDS
from laneherd.ui.reference.config_keys import keys
from laneherd.ui.reference.pages import PARTS, PLACE, filled

ROOT = Path(__file__).parents[2]
PAGES = {str(page.relative_to(ROOT)): page.read_text("utf-8") for page in sorted(ROOT.glob("docs/**/*.md"))}


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if "make docs:" in text])
def test_the_generated_parts_of_a_page_are_up_to_date(page):
    assert PAGES[page] == filled(PAGES[page]), "run: make docs"


def test_each_generated_part_has_one_place_in_the_manual():
    assert sorted(place[2] for text in PAGES.values() for place in PLACE.finditer(text)) == sorted(PARTS)


def test_a_part_is_written_anew_and_the_prose_around_it_stays():
    page = filled("Before\n<!-- make docs: events -->\nstale\n<!-- end -->\nAfter\n")
    assert page.startswith("Before\n") and page.endswith("<!-- end -->\nAfter\n") and "stale" not in page
    assert "`smoke.passed`, **`smoke.failed`** | " in page


def test_every_config_key_has_a_description():
    assert [key.name for key in keys() if not key.description] == []


@pytest.mark.parametrize(
    ("name", "default"),
    [
        ("lanes.copy", ""),
        ("lanes.command_timeout", "`1h`"),
        ("lanes.sign", "`true`"),
        ("notify[].url", "required"),
        ("shared.lost_after", "`2m`"),
        ("agents.context.coordinator.warn", "`50`"),
        ("agents.profiles.NAME.mcp_servers.NAME.url", ""),
        ("merge.acceptance.NAME.paths", ""),
    ],
)
def test_a_key_is_listed_as_it_is_typed(name, default):
    assert [key.default for key in keys() if key.name == name] == [default]


def test_every_kind_of_event_is_described_once():
    assert all(GROUPS.values()) and len(" ".join(GROUPS).split()) == len(KINDS)


def emitting_sources():
    layers = ("deployments", "flows", "tasks", "engine", "journal", "core")
    return [file.read_text("utf-8") for layer in layers for file in (ROOT / layer).rglob("*.py")]


def test_every_kind_that_the_source_wakes_for_by_name_is_marked():
    trees = [ast.parse(text) for text in emitting_sources() if "wakes=" in text or "raise_notice(" in text]
    waking = {
        argument.value
        for call in (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call))
        if ast.unparse(call.func).endswith("raise_notice")
        or any(each.arg == "wakes" and ast.unparse(each.value) != "False" for each in call.keywords)
        for argument in call.args
        if isinstance(argument, ast.Constant) and argument.value in KINDS
    }
    assert {"agent.silent", "host.lost"} <= waking
    assert {f"{kind}!" for kind in waking} - set(" ".join(GROUPS).split()) == set()


def test_every_kind_that_the_source_emits_by_name_is_described():
    # The first argument of such a call that is a literal like "family.name".
    call = r'\b(?:emit|tell|raise_notice|News)\((?:[^()]|\([^()]*\))*?(?<![\w=])"([a-z]+\.[a-z_]+)"'
    emitted = {kind for text in emitting_sources() for kind in re.findall(call, text)}
    assert {"hold.placed", "agent.silent", "host.lost", "pr.conflict"} <= emitted and emitted - KINDS == set()


def test_the_table_of_kinds_tells_whole_from_partial_support():
    assert "\n`deny_tools` | yes | some | some | no | yes | no | no\n" in PARTS["agent-kinds"]()
