import pytest

from laneherd.core.config.model import Config, read_config
from laneherd.core.documents.yaml_file import read_yaml
from laneherd.core.errors import Invalid


def config(project, user="", detected=None):
    return read_config(detected or {}, [read_yaml(user, "user"), read_yaml(project, "project")])


@pytest.mark.parametrize("text", ["", "# later\n", "\ufeff---\r\n", "lanes:\n  # max: 2\ncommands:\nagents: {}\n"])
def test_a_file_that_says_nothing_gives_the_defaults(text):
    assert config(text) == Config()


def test_values_that_look_like_something_else_are_text():
    read = config("base_branch: 2.10\nlanes:\n  env: {A: no, B: on, C: 22:00, D: 80, E: true}\n  copy: [./.env]")
    assert read.lanes.env == {"A": "no", "B": "on", "C": "22:00", "D": "80", "E": "true"}
    assert (read.base_branch, read.lanes.copied) == ("2.10", (".env",))


def test_the_project_goes_over_the_user_key_by_key():
    read = config(
        "lanes: {env: {B: p}, copy: [p]}\nwatch:", "lanes: {env: {A: u, B: u}, copy: [u]}\nwatch: {every: 2m}"
    )
    assert (read.lanes.env, read.lanes.copied, read.watch.every) == ({"A": "u", "B": "p"}, ("p",), 120)


def test_a_detected_command_can_be_turned_off():
    detected = {"lint": "l", "typecheck": "c", "test": "t"}
    assert config("commands: {lint: null, typecheck: ''}", detected=detected).commands.checks == {"test": "t"}


def test_the_built_in_profile_can_be_adjusted_without_repeating_its_kind():
    profile = config("agents: {profiles: {claude: {model: opus}}}").agents.profile()
    assert (profile.kind, profile.model) == ("claude", "opus")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("\r\nlanes:\r\n  maxx: 2", '3: unknown key "maxx"; did you mean "max"?'),
        ("comands:\n  # test: x", '1: unknown key "comands"; did you mean "commands"?'),
        ("lanes: {cpy: []}", '1: unknown key "cpy"; did you mean "copy"?'),
        (
            "agents:\n profiles:\n  claude:\n   permissions:\n    alow: []",
            '5: unknown key "alow"; did you mean "allow"?',
        ),
        ("agents:\n  default: claud", '2: there is no profile "claud"; did you mean "claude"?'),
        ("agents:\n  profiles:\n    x: {model: m}", '3: "kind" is missing'),
        ("approval: no", "1: \"approval\" should be 'merge', 'publish' or 'never'"),
        ("lanes:\n  max: 0", '2: "max" should be greater than or equal to 1'),
        ("lanes:\n  copy: .env", '2: "copy" must be a list'),
        ("lanes:\n  copy:\n  - a\n  - ../b", '4: "../b" is outside the repository'),
        ("lanes:\n  env:\n    A: ${{ work.title }}", "3: the only expression valid here is ${{ secrets.NAME }}"),
        ("commands:\n  test: true", "2: a command is text"),
        ("commands:\n  test: x ${{ secrets.A }}", "2: an expression inside a shell string is refused"),
        ("watch: {every: 60}", "1: 60 is not a duration"),
        ("- a", "1: the file must be keys with values"),
    ],
)
def test_a_mistake_is_named_once_with_its_own_file_and_line(text, problem):
    fine = "lanes: {max_commands: 3}"
    for file, texts in (("project", (text, fine)), ("user", (fine, text))):
        with pytest.raises(Invalid) as raised:
            config(*texts)
        [found] = raised.value.problems
        assert str(found).startswith(f"{file}:{problem}")
