import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from laneherd.adapters.project.kit import skills
from laneherd.adapters.project.kit.scope import KitScope
from laneherd.adapters.project.kit.skill_texts import NAMES, built_in
from laneherd.adapters.project.kit.skills import remove_skills, skill_states, sync_skills
from laneherd.core.coordinator.skill_pointers import pointer
from laneherd.core.errors import Refusal

CLAUDE, BOTH = ["claude"], ["claude", "codex"]
OLDER = pointer("plan", "What an older version said.")


@pytest.fixture
def scope(tmp_path):
    (tmp_path / "shop").mkdir()
    return KitScope(tmp_path / "shop", {"HOME": str(tmp_path / "home")})


@pytest.fixture
def plan(scope):
    sync_skills(scope, CLAUDE)
    return scope.root / ".claude/skills/laneherd-plan/SKILL.md"


def files(top):
    return {str(file.relative_to(top)): file.read_bytes() for file in top.rglob("*") if file.is_file()}


def done(changes):
    return [(f"{c.path.parent.name}/{c.path.name}", c.action) for c in changes if c.action != "unchanged"]


def behind(scope):
    return {skill.name: skill.state for skill in skill_states(scope) if skill.state != "current"}


@pytest.mark.parametrize("folder", [".claude", ".agents"])
def test_each_skill_is_a_pointer_in_the_agent_skills_format(scope, folder):
    assert skill_states(scope) == []
    sync_skills(scope, BOTH)
    for name in NAMES:
        _, head, body = (scope.root / folder / f"skills/laneherd-{name}/SKILL.md").read_text().split("---\n")
        assert yaml.safe_load(head) == {"name": f"laneherd-{name}", "description": built_in(name).description}
        assert ". Use " in head and len(head) < 1024
        assert f"`laneherd skill {name}`" in body
    assert [skill.state for skill in skill_states(scope)] == ["current"] * 18


def test_the_users_own_go_where_the_agents_look_and_into_no_repository(scope, tmp_path):
    sync_skills(KitScope(None, {**scope.env, "CLAUDE_CONFIG_DIR": str(tmp_path / "moved")}), BOTH)
    found = {name for name in files(tmp_path) if "-plan" in name}
    assert found == {"moved/skills/laneherd-plan/SKILL.md", "home/.agents/skills/laneherd-plan/SKILL.md"}


def test_an_upgrade_of_the_texts_changes_no_file(scope, plan, monkeypatch):
    monkeypatch.setattr(skills, "built_in", lambda name: replace(built_in(name), body="Something else"))
    assert done(sync_skills(scope, CLAUDE)) == []


@pytest.mark.parametrize(
    "saved",
    [lambda data: data.replace(b"\n", b"\r\n"), lambda data: b"\xef\xbb\xbf" + data, bytes.rstrip],
    ids=["crlf", "bom", "no final newline"],
)
def test_a_clone_needs_nothing_but_its_files_however_they_were_saved(scope, plan, tmp_path, saved):
    plan.write_text(OLDER)
    shutil.rmtree(plan.parent.with_name("laneherd-grill"))
    clone = KitScope(shutil.copytree(scope.root, tmp_path / "clone"), {"HOME": str(tmp_path / "teammate")})
    for name, data in files(clone.root).items():
        (clone.root / name).write_bytes(saved(data))
    assert behind(clone) == {"plan": "outdated", "grill": "missing"}
    assert done(sync_skills(clone, CLAUDE)) == [
        ("laneherd-grill/SKILL.md", "kept"),
        ("laneherd-plan/SKILL.md", "updated"),
    ]
    assert behind(clone) == {"grill": "missing"}


@pytest.mark.parametrize(
    "text",
    [OLDER.replace("follow", "ignore").encode(), f"{OLDER}\nAnd this.\n".encode(), b"My own\n", b"", b"caf\xe9"],
    ids=["edited", "added to", "own", "empty", "latin-1"],
)
def test_an_edited_file_stays_and_the_new_version_lands_beside_it_until_it_is_accepted(scope, plan, text):
    wanted, beside = plan.read_bytes(), plan.with_name("SKILL.md.new")
    plan.write_bytes(text)
    assert done(sync_skills(scope, CLAUDE)) == [
        ("laneherd-plan/SKILL.md", "kept"),
        ("laneherd-plan/SKILL.md.new", "created"),
    ]
    assert (plan.read_bytes(), beside.read_bytes(), behind(scope)) == (text, wanted, {"plan": "edited"})
    assert done(sync_skills(scope, CLAUDE)) == [("laneherd-plan/SKILL.md", "kept")]
    sync_skills(scope, CLAUDE, [beside])
    assert files(plan.parent) == {"SKILL.md": wanted}


@pytest.mark.parametrize(("there", "replaced"), [(OLDER, True), ("Half merged", False)], ids=["older", "edited"])
def test_the_file_beside_is_replaced_only_if_it_is_not_edited_either(scope, plan, there, replaced):
    wanted, beside = plan.read_text(), plan.with_name("SKILL.md.new")
    plan.write_text("Mine")
    beside.write_text(there)
    sync_skills(scope, CLAUDE)
    assert beside.read_text() == (wanted if replaced else there)


def test_a_deleted_skill_stays_deleted_until_it_is_asked_for(scope, plan):
    shutil.rmtree(plan.parent)
    sync_skills(scope, CLAUDE)
    assert [skill.path for skill in skill_states(scope) if skill.deleted] == [plan]
    assert not plan.parent.exists()
    sync_skills(scope, CLAUDE, [Path(".claude/skills/laneherd-plan")])
    assert behind(scope) == {}


def test_a_new_version_adds_its_new_skills_and_takes_away_those_that_it_has_dropped(scope, monkeypatch):
    monkeypatch.setattr(skills, "NAMES", ("start", "grill"))
    sync_skills(scope, CLAUDE)
    monkeypatch.setattr(skills, "NAMES", ("start", "plan"))
    assert done(sync_skills(scope, CLAUDE)) == [
        ("laneherd-plan/SKILL.md", "created"),
        ("laneherd-grill/SKILL.md", "removed"),
        ("skills/laneherd-skills.txt", "updated"),
    ]


def test_accepting_some_other_file_writes_nothing(scope, plan):
    plan.write_text(OLDER)
    before = files(scope.root)
    with pytest.raises(Refusal, match="is none of laneherd's skills"):
        sync_skills(scope, CLAUDE, [plan, Path("README.md")])
    assert files(scope.root) == before


def test_accepting_a_link_leaves_the_file_that_it_led_to(scope, plan):
    (own := scope.root / "notes.md").write_text("Mine")
    plan.unlink()
    plan.symlink_to(own)
    sync_skills(scope, CLAUDE, [plan])
    assert (own.read_text(), behind(scope)) == ("Mine", {})


def test_both_agents_can_share_one_linked_folder(scope):
    (scope.root / ".agents/skills").mkdir(parents=True)
    (scope.root / ".claude").mkdir()
    (link := scope.root / ".claude/skills").symlink_to("../.agents/skills")
    sync_skills(scope, BOTH)
    (plan := link / "laneherd-plan/SKILL.md").write_text("Mine")
    assert "kept" not in {change.action for change in sync_skills(scope, BOTH, [plan])}
    remove_skills(scope)
    assert link.is_symlink() and list(link.iterdir()) == []


def test_a_file_in_the_way_is_named(scope):
    (scope.root / ".claude").touch()
    with pytest.raises(Refusal, match=r"\.claude/skills.*Not a directory"):
        sync_skills(scope, CLAUDE)


def test_removing_leaves_no_trace(scope):
    sync_skills(scope, BOTH)
    assert {change.action for change in remove_skills(scope)} == {"removed"}
    assert (list(scope.root.iterdir()), remove_skills(scope)) == ([], [])


def test_removing_keeps_what_is_the_users(scope, plan):
    own = {
        f".claude/skills/{name}": b"Mine"
        for name in ("laneherd-plan/SKILL.md", "laneherd-own/SKILL.md", "laneherd-grill/a.md")
    }
    for name, text in own.items():
        (scope.root / name).parent.mkdir(exist_ok=True)
        (scope.root / name).write_bytes(text)
    sync_skills(scope, CLAUDE)
    assert [change.path for change in remove_skills(scope) if change.action == "kept"] == [plan]
    assert (files(scope.root), skill_states(scope)) == (own, [])
