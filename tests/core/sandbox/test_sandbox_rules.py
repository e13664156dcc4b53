import pytest

from laneherd.core.config.loosening import is_as_strict
from laneherd.core.config.model import read_config
from laneherd.core.documents.yaml_file import read_yaml
from laneherd.core.errors import Invalid
from laneherd.core.pipelines.pipeline import Definition
from laneherd.core.sandbox.obstacles import Walls, obstacles
from laneherd.core.sandbox.variables import without_secrets


def section(text):
    return read_config({}, [read_yaml(f"sandbox: {text}", "config.yaml")]).sandbox


@pytest.mark.parametrize(
    ("text", "key", "value"),
    [
        ("", "enabled", True),
        ("{write: ~/.tool}", "write", ("~/.tool",)),
        ("{read: [' ~/.aws ', ../shared]}", "read", ("~/.aws", "../shared")),
        ("{network: Open}", "network", "open"),
        ("{network: []}", "network", ()),
        ("{network: Packages.Example}", "network", ("packages.example",)),
        (
            "{network: ['*.example.com', 'localhost:5432', '[::1]']}",
            "network",
            ("*.example.com", "localhost:5432", "::1"),
        ),
    ],
)
def test_the_section_is_read_as_people_write_it(text, key, value):
    assert getattr(section(text), key) == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{network: none}", "with [] only the model"),
        ("{network: false}", "with [] only the model"),
        ("{network: [open, a.example]}", 'write "open", or a list'),
        ("{network: ['https://a.example/simple']}", "is no host"),
        ("{network: [localhost]}", "needs the port"),
        ("{network: [5432]}", "is no host"),
        ("{network: 'a.example, b.example'}", "as a list"),
        ("{write: [$HOME/.tool]}", "with ~ for your home"),
        ("{hide: ['*.pem']}", "no plain path"),
        ("{write: [~]}", '"~" in quotes'),
        ("{write: [~ada/x]}", "is unclear"),
        ("{write: /}", "enabled: false"),
        ("{writes: []}", 'did you mean "write"'),
    ],
)
def test_an_entry_that_would_not_do_what_it_says_is_refused(text, message):
    with pytest.raises(Invalid) as refusal:
        section(text)
    assert message in refusal.value.cause


def test_a_new_step_outside_the_sandbox_loosens_a_pipeline():
    def definition(*steps):
        return Definition.model_validate({"pipeline": {"steps": [{"uses": "lane.verify"}, *steps]}}).journalled()

    settings = {"pipelines": {"lane": definition()}}
    edits = [definition({"run": "make", "sandbox": value}) for value in (True, False)]
    assert [is_as_strict(settings, "lane", edit) for edit in edits] == [True, False]


def test_variables_that_look_like_secrets_are_withheld_and_settings_are_not():
    secret = {
        **dict.fromkeys(("NPM_TOKEN", "AWS_ACCESS_KEY_ID", "PGPASSWORD", "openai_api_key", "SENTRY_DSN"), "value"),
        **dict.fromkeys(("STRIPE_KEY", "MYSQL_PWD", "AZURE_CLIENT_SECRET", "SSH_AUTH_SOCK", "GITHUB_PAT"), "value"),
        "DATABASE_URL": "postgres://shop:word@db/shop",
        "MINE": "ghp_" + "a" * 36,
    }
    plain = {
        **dict.fromkeys(("PATH", "PWD", "KEYBOARD", "GIT_AUTHOR_NAME", "MAX_THINKING_TOKENS", "COMPASS"), "value"),
        "TOKENIZERS_PARALLELISM": "false",
        "REDIS_URL": "redis://localhost:6379",
        "PIP_INDEX_URL": "https://shop:word@packages.example/simple",
        "https_proxy": "http://shop:word@proxy.example",
    }
    assert without_secrets(secret | plain) == plain
    assert without_secrets(secret, ["AWS_*", "NPM_TOKEN"]).keys() == {"AWS_ACCESS_KEY_ID", "NPM_TOKEN"}


def test_a_credential_in_gits_numbered_variables_is_blanked_since_git_counts_them():
    env = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "http.extraHeader", "GIT_CONFIG_VALUE_0": "Authorization: x"}
    assert without_secrets(env) == env | {"GIT_CONFIG_VALUE_0": ""}


@pytest.mark.parametrize(
    ("output", "named"),
    [
        ("/bin/sh: 1: cannot create /home/u/x: Read-only file system", "writing /home/u/x; sandbox.write"),
        ("OSError: [Errno 30] Read-only file system: '/home/u/my tools'", "writing /home/u/my tools; sandbox.write"),
        ("Error: EROFS: read-only file system, mkdir '/opt/a'", "writing /opt/a; sandbox.write"),
        ("cat: /home/u/.aws/config: No such file or directory", "hides /home/u/.aws; sandbox.read"),
        ("git@forge.example: Permission denied (publickey).", "hides /home/u/.ssh; sandbox.read"),
        (
            "Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is it running?",
            "socket /var/run/docker.sock;",
        ),
        ('connection to server on socket "/run/postgresql/.s.PGSQL.5432" failed', "PGSQL.5432; sandbox.write"),
        ("laneherd's sandbox refuses the host a.example; sandbox.network would allow it", "a.example; sandbox.network"),
        ("ssh: Could not resolve hostname a.example", "sandbox.network: open"),
        ("curl: (56) CONNECT tunnel failed, response 403", "refused a host; sandbox.network"),
        ("KeyError: 'SHOP_TOKEN'", "withholds SHOP_TOKEN, which looks like a secret; lanes.env"),
    ],
)
def test_a_failure_on_the_sandbox_names_the_key(output, named):
    [sentence] = obstacles(
        f"before\n{output}\n{output}", Walls(["/home/u/.aws", "/home/u/.ssh"], ["SHOP_TOKEN"], False)
    )
    assert named in sentence


@pytest.mark.parametrize(
    "output",
    [
        "cat: /home/u/.awsome: No such file or directory",
        "chown: changing ownership of '/tmp/x': Operation not permitted",
        "curl: Could not resolve host: a.example",
        "MY_SHOP_TOKEN_FILE is not set",
    ],
)
def test_another_failure_is_not_blamed_on_the_sandbox(output):
    assert obstacles(output, Walls(["/home/u/.aws"], ["SHOP_TOKEN"], True)) == []


def test_a_socket_of_any_name_and_a_listed_path_that_is_missing_are_told_apart():
    walls = Walls([], [], True, missing=["/home/u/a.json"], is_socket="/var/tmp/mine".__eq__)
    output = "error connecting to /var/tmp/mine (Permission denied)\ntouch: '/home/u/a.json': Read-only file system"
    socket, missing = obstacles(output, walls)
    assert "the socket /var/tmp/mine;" in socket and "lists /home/u/a.json, which does not exist" in missing
