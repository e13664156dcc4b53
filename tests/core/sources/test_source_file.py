import re

import pytest

from laneherd.core.config.model import read_config
from laneherd.core.documents.yaml_file import read_yaml
from laneherd.core.errors import Invalid
from laneherd.core.pipelines.expressions import evaluate
from laneherd.core.sources.field_functions import FieldFunctions
from laneherd.core.sources.source_file import read_source
from laneherd.sources.files import recipes

MAP = "map: {id: id, updated_at: at}\n"
HTTP = MAP + "http:\n  url: https://example.com\n"
LINEAR = "recipe: linear\nwith:\n  token: ${{ secrets.KEY }}\n"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (MAP, '1: a source has exactly one of "recipe", "http" and "command"'),
        ("recipe: jirra", '1: there is no recipe "jirra"; did you mean "jira"?'),
        (LINEAR + "  taem: ENG", '4: unknown key "taem"; did you mean "team"?'),
        (LINEAR + "  team: ${{ secrets.TEAM }}", '4: "team" takes no expression and no secret'),
        (LINEAR + "  url: api.linear.app", '4: "url" is an address that begins with https://'),
        (LINEAR + "  filter: started", '4: "filter" must be of the type object'),
        (LINEAR + "items: nodes", '4: "items" comes from the recipe'),
        (LINEAR + "report_on: [state]", '4: "state" is not in "map"; did you mean "status"?'),
        (LINEAR + "report_on: id", '4: an entry\'s "id" never changes'),
        (LINEAR + "every: 9s", "4: 9s is too short"),
        (LINEAR + "every: 5", "4: 5 is not a duration"),
        (LINEAR + "trust: [all, ann]", '4: "trust" is either "all" or a list of authors'),
        (LINEAR + "trust: All", '4: "trust" is either "all" or a list of authors'),
        (LINEAR + "name: a/b", '4: "a/b" is no name: use'),
        ("recipe: linear\nwith: {token: canary}", "2: write ${{ secrets.NAME }}"),
        ("recipe: linear", '1: "with" lacks "token"'),
        (MAP + "command: gh issue list", '2: "command" runs without a shell'),
        (MAP + "command: [curl, '${{ secrets.KEY }}']", "2: an argument shows in the process list"),
        (HTTP + "  headers: {a: '${{ env.KEY }}'}", "4: the only expression valid here is ${{ secrets.NAME }}"),
        (HTTP + "  paging: {by: token, param: at}", '4: paging by token needs "next"'),
        (HTTP + "  paging: {by: link, param: at}", '4: paging by link has no "param"'),
        (HTTP + "  auth: {password: a}", '4: "auth" has either'),
        (HTTP + "  error: ok == false", "4: "),
        (HTTP + "items: .issues", "4: an expression begins with a name: write issues"),
        (HTTP + "items: adf_txt(a)", '4: unknown function "adf_txt"; did you mean "adf_text"?'),
        (HTTP + "ignore_authors: me", '4: "ignore_authors" names authors, and "map" lacks "author"'),
        ("command: [a]\nmap: {id: id, updatedAt: at}", '2: "map" lacks "updated_at"'),
        ("command: [a]\nmap: {id: '${{ secrets.KEY }}', updated_at: at}", "2: a secret is not valid here"),
    ],
)
def test_a_fault_is_named_with_its_line(text, problem):
    with pytest.raises(Invalid) as raised:
        read_source(read_yaml(text, "s.yaml"), "s", recipes())
    assert raised.value.cause.startswith(f"s.yaml:{problem}")
    assert "canary" not in raised.value.cause


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ("{url: hooks.slack.com/canary}", '"url" is a URL'),
        ("{url: 'a://b', events: request}", 'did you mean "request.*"'),
        ("{url: 'a://b', events: [pr.merge]}", 'did you mean "pr.merged"'),
        ("{url: 'a://b', quiet_hours: 10pm-7am}", "write them like 22:00-07:00"),
        ("{url: 'a://b', timezone: Berlin}", "unknown time zone"),
        ("{url: 'a://b', digest: 09:00}", "no cron expression"),
        ("{url: 'https://b', secret: canary}", "write ${{ secrets.NAME }}"),
        ("{url: 'a://b', name: x}, {url: 'a://c', name: x}", 'two channels have the name "x"'),
    ],
)
def test_a_fault_in_a_channel_is_named(entry, problem):
    with pytest.raises(Invalid, match=re.escape(problem)) as raised:
        read_config({}, [read_yaml(f"notify: [{entry}]", "config.yaml")])
    assert "canary" not in raised.value.cause


def node(kind, *content, **attrs):
    return {
        "type": kind,
        "attrs": attrs,
        "content": [{"type": "text", "text": c} if isinstance(c, str) else c for c in content],
    }


def test_atlassians_document_format_becomes_a_line_for_each_block():
    row = node("tableRow", *(node("tableCell", node("paragraph", text)) for text in "ab"))
    document = node(
        "doc",
        node("heading", "Review"),
        node(
            "paragraph",
            node("mention", text="@Ann"),
            " see ",
            node("inlineCard", url="https://a.example"),
            node("hardBreak"),
            node("emoji", shortName=":+1:"),
            node("date", timestamp="86400000"),
        ),
        node("bulletList", node("listItem", node("paragraph", "one")), node("listItem", node("paragraph", "two"))),
        node("table", row),
        node("mediaSingle", node("media")),
        node("rule"),
    )
    assert evaluate("adf_text(@)", document, FieldFunctions()).split("\n") == [
        "# Review",
        "@Ann see https://a.example",
        ":+1:1970-01-02",
        "- one",
        "- two",
        "a | b",
        "[attachment]",
    ]


def test_newest_compares_instants_and_not_their_spelling():
    comments = [{"at": "2030-10-27T02:10:00.000+0100"}, {"at": "2030-10-27T02:50:00.000+0200"}, {}, None]
    assert evaluate("[newest(@, 'at'), newest(`null`, 'at')]", comments, FieldFunctions()) == [comments[0], None]
