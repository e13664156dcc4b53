import json

import pytest

from laneherd.core.agents.profile import Profile
from laneherd.core.agents.profile_file import read_profile
from laneherd.core.agents.stand_ins import standing_in
from laneherd.core.config.loosening import guarded_part, loosenings, restrained, stricter_config
from laneherd.core.config.model import Config, read_config
from laneherd.core.documents.yaml_file import read_yaml
from laneherd.core.errors import Invalid
from laneherd.core.merge.approval_policy import asking_paths

DB = {"command": "db", "env": {"DB_TOKEN": "${TOKEN}"}}


def config(servers, name="claude"):
    return Config.model_validate({"agents": {"profiles": {name: {"kind": "claude", "mcp_servers": servers}}}})


def withheld(accepted, after):
    edited = guarded_part(after)
    return list(loosenings(stricter_config(accepted, edited, False), edited))


@pytest.mark.parametrize(
    "written",
    [
        "\n  - db:\n      command: db\n      env:\n        DB_TOKEN: ${TOKEN}\n  - web",
        "\r\n- web\r\n- db: {command: db, env: {DB_TOKEN: '${TOKEN}'}}",
        "\n  web:\n  db:\n    command: db\n    env: {DB_TOKEN: '${TOKEN}'}",
    ],
)
def test_a_subagents_file_and_the_config_list_or_map_definitions_and_names(written):
    wanted = config({"db": DB, "web": {}}).agents.profile()
    assert read_profile(f"---\nname: a\nmcpServers:{written}\n---\n", "a.md") == wanted
    text = "agents:\n profiles:\n  claude:\n   mcp_servers:" + written.replace("\n", "\n    ")
    assert read_config({}, [read_yaml(text, "config.yaml")]).agents.profile() == wanted


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        ({"command": "db", "env": {"DB_TOKEN": "hunter2x"}}, "DB_TOKEN looks like a secret"),
        ({"command": "db", "env": {"DB_TOKEN": "${TOKEN:-hunter2x}"}}, "DB_TOKEN looks like a secret"),
        ({"url": "https://a.example", "headers": {"Authorization": "Bearer hunter2x"}}, "looks like a secret"),
        ({"url": "https://a.example", "headers": {"x-api-key": "hunter2x"}}, "looks like a secret"),
        ({"url": "https://a.example/?apiKey=hunter2x"}, "seems to hold a secret"),
        ({"command": "db", "args": ["postgres://me:hunter2x@host/db"]}, "seems to hold a secret"),
        ({"command": "db", "args": ["--api-key", "hunter2x"]}, "seems to hold a secret"),
        ({"command": "db", "env": {"A": "${{ secrets.A }}"}}, "write a variable as ${NAME}"),
        ({"command": "db", "url": "https://a.example"}, "either"),
        ({"type": "http"}, "either"),
        ({"url": "a.example"}, "http://"),
        ({"comand": "db"}, 'did you mean "command"'),
    ],
)
def test_a_fault_is_named_with_its_line_and_without_the_secret(server, cause):
    with pytest.raises(Invalid) as refusal:
        read_profile(f"---\nname: a\nmcpServers:\n  - db: {json.dumps(server)}\n---\n", "a.md")
    said = str(refusal.value)
    assert cause in said and "hunter2x" not in said and said.startswith(("a.md:3", "a.md:4"))


@pytest.mark.parametrize("after", [{"db": DB, "web": {}}, {"db": DB | {"args": ["--write"]}}])
def test_a_new_or_edited_server_waits_for_the_owner_and_a_removed_one_does_not(after):
    before = config({"db": DB})
    [loosening] = withheld(guarded_part(before), config(after))
    assert str(loosening) == f"agents.profiles.claude.mcp_servers: new or edited: {[*after][-1]}"
    assert restrained(config(after), [loosening]) == before
    assert withheld(guarded_part(before), config({})) == []


@pytest.mark.parametrize("name", ["claude", "new"])
def test_so_does_the_first_server_of_a_new_profile_or_of_one_that_an_earlier_release_accepted(name):
    accepted, after = guarded_part(Config()), config({"db": DB}, name)
    del accepted["agents"]["profiles"]["claude"]["mcp_servers"]
    assert restrained(after, withheld(accepted, after)).agents.profile(name).mcp_servers == {}


def test_work_that_edits_the_file_in_which_a_named_server_may_be_defined_always_asks():
    changed, links = [".mcp.json", "sample/.mcp.json", "tools/mcp.json"], {".mcp.json": ["tools/mcp.json"]}
    assert asking_paths(config(["web"]), changed, links) == [".mcp.json", "tools/mcp.json"]
    assert asking_paths(config({"db": DB}), changed, links) == []


@pytest.mark.parametrize(("tools", "servers"), [(None, {"db", "web"}), ("Read", {"db"})])
def test_a_stand_in_gets_the_servers_too_and_none_beyond_the_only_tools(tools, servers):
    first = Profile(kind="claude", tools=tools, mcp_servers={"db": DB})
    assert standing_in(first, Profile(kind="opencode", mcp_servers="web")).mcp_servers.keys() == servers
