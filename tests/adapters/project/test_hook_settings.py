import json

import pytest

from laneherd.adapters.project.kit.hooks import add_hooks, hook_state, remove_hooks
from laneherd.adapters.project.kit.scope import KitScope

NAMES = ["session-start", "stop", "watch-guard", "git-guard"]
MINE = {"matcher": "Bash", "hooks": [{"type": "command", "command": "audit"}, {"type": "prompt", "prompt": "Safe?"}]}
OWN = {"model": "opus", "hooks": {"PreToolUse": [MINE]}, "env": {"GRÜSSE": 'a "}" b'}}
LINE = {"statusLine": {"type": "command", "command": "my-line"}}


@pytest.fixture
def user(tmp_path):
    return KitScope(None, {"HOME": str(tmp_path)})


def put(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def actions(changes):
    return [change.action for change in changes]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(OWN),
        json.dumps(OWN, indent=4, ensure_ascii=False) + "\n",
        "\ufeff" + json.dumps(OWN, indent="\t").replace("\n", "\r\n"),
        '\n{\n  "permissions" : { "allow": ["Bash(ls)", "Read"] },\n\n  "cleanupPeriodDays": 1e2\n}\n\n',
    ],
)
def test_hooks_join_the_users_settings_once_and_leave_them_as_they_were(text, user):
    file = put(user.claude / "settings.json", text)
    file.chmod(0o664)
    assert hook_state(user).missing == NAMES
    assert actions(add_hooks(user)) == ["updated"]
    before, after = json.loads(text.encode()), json.loads(merged := file.read_bytes())
    assert list(after)[: len(before)] == list(before) and "status-line" in after["statusLine"]["command"]
    assert after["hooks"]["PreToolUse"][:-2] == before.get("hooks", {}).get("PreToolUse", [])
    assert merged.count(b"\r\n") == merged.count(b"\n") * ("\r" in text)
    assert (hook_state(user).installed, file.stat().st_mode & 0o777) == (NAMES, 0o664)
    assert (actions(add_hooks(user)), file.read_bytes()) == (["unchanged"], merged)
    assert (actions(remove_hooks(user)), file.read_bytes()) == (["updated"], text.encode())
    assert remove_hooks(user) == []


@pytest.mark.parametrize("indent", [2, 4, "\t"])
def test_what_is_added_is_indented_like_the_rest(indent, user):
    file = put(user.claude / "settings.json", json.dumps(OWN, indent=indent))
    add_hooks(user)
    assert file.read_text() == json.dumps(json.loads(file.read_text()), indent=indent)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{\n  // mine\n  "model": "opus"\n}', "line 2 (JSON has no comments)"),
        ('{"env": {"KEY": "hunter2"},}', "not valid JSON at line 1"),
        ("[]", "not a JSON object"),
        ('{"hooks": null}', '"hooks" is not'),
        ('{"hooks": {"Stop": {"command": "hunter2"}}}', '"hooks.Stop" is not'),
        ('{"hooks": {"Stop": [{"command": "x"}]}}', '"hooks.Stop.0.hooks" is not'),
        ('{"statusLine": "x"}', '"statusLine" is not'),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_settings_that_cannot_be_parsed_are_left_alone(content, cause, user):
    before = (file := put(user.claude / "settings.json", content)).read_bytes()
    changes = [*add_hooks(user), *remove_hooks(user)]
    assert (actions(changes), file.read_bytes()) == (["kept", "kept"], before)
    for note in (hook_state(user).problem, *(change.note for change in changes)):
        assert cause in note and "hunter2" not in note


def test_a_read_only_file_is_left_alone(user):
    (file := put(user.claude / "settings.json", "{}")).chmod(0o444)
    [change] = add_hooks(user)
    assert (change.action, "read-only" in change.note, file.read_text()) == ("kept", True, "{}")


def test_a_symlink_stays_one(user, tmp_path):
    dotfile = put(tmp_path / "dotfiles/claude.json", "")
    user.claude.mkdir()
    (link := user.claude / "settings.json").symlink_to(dotfile)
    add_hooks(user)
    assert link.is_symlink() and "laneherd hook stop" in dotfile.read_text()
    remove_hooks(user)
    assert link.is_symlink() and json.loads(dotfile.read_text()) == {}


def test_removal_keeps_what_the_user_has_put_beside_and_around_ours(user):
    add_hooks(user)
    settings = json.loads((file := user.claude / "settings.json").read_text())
    settings["hooks"]["Stop"][0]["hooks"].append(bell := {"type": "command", "command": "bell"})
    settings["statusLine"]["command"] = "laneherd hook status-line | tr a-z A-Z"
    file.write_text(json.dumps(settings))
    assert actions(add_hooks(user)) == ["unchanged"]
    remove_hooks(user)
    assert json.loads(file.read_text()) == {
        "hooks": {"Stop": [{"hooks": [bell]}]},
        "statusLine": settings["statusLine"],
    }


def test_a_project_gets_personal_settings_that_git_ignores(project):
    scope, rules = KitScope(project.root, project.env), (exclude := project.root / ".git/info/exclude").read_bytes()
    [change] = add_hooks(scope)
    assert (change.path, change.action) == (project.root / ".claude/settings.local.json", "created")
    assert project.git("status", "--porcelain") == ""
    assert actions(remove_hooks(scope)) == ["removed"]
    assert (scope.claude.exists(), exclude.read_bytes()) == (False, rules)


@pytest.mark.parametrize(
    "place", ["shop/.claude/settings.local.json", "shop/.claude/settings.json", ".claude/settings.json"]
)
def test_a_status_line_of_the_users_is_neither_replaced_nor_hidden(place, user, tmp_path):
    (scope := KitScope(tmp_path / "shop", user.env)).root.mkdir()
    file = put(tmp_path / place, json.dumps(LINE))
    assert [change.path for change in add_hooks(scope) if "status line stays" in change.note] == [file]
    assert hook_state(scope).installed == NAMES and "status-line" not in hook_state(scope).path.read_text()
    remove_hooks(scope)
    assert json.loads(file.read_text()) == LINE
