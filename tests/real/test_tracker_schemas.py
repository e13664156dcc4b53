"""What recipes and boards ask of the fake Jira and Linear, and what those answer, against the published schemas."""

import json
import re
from copy import deepcopy

import pytest
from graphql import build_schema
from jsonschema import Draft4Validator

from support.published import exchange_faults, exchanges_with, with_null
from support.specs import published
from support.tracker_boards import JiraBoard, LinearBoard
from support.tracker_suite import every_exchange
from support.trackers import Jira, Linear

pytestmark = pytest.mark.anyio


def jira_faults(description, asked):
    def faults(schema, value):
        validator = Draft4Validator({"allOf": [schema], "components": description["components"]})
        return [error.message for error in validator.iter_errors(value)]

    # The excerpt of the description lacks editing a comment, which takes and gives what adding one does.
    path, is_edit = re.subn(r"(?<=/comment)/\d+$", "", asked.path)
    [route] = [each for each in description["paths"] if re.fullmatch(re.sub(r"\{.*?\}", "[^/]+", each), path)]
    operation = description["paths"][route]["post" if is_edit else asked.method.lower()]
    parameters, found = {each["name"]: each["schema"] for each in operation["parameters"]}, []
    for name, text in asked.query.items():
        kind = parameters.get(name, {}).get("type")
        value = text.split(",") if kind == "array" else int(text) if kind == "integer" else text
        found += faults(parameters[name], value) if kind else [f"no parameter {name}"]
    if asked.content:
        found += faults(operation["requestBody"]["content"]["application/json"]["schema"], asked.json)
    response = operation["responses"]["201" if is_edit else str(asked.answer.status)]
    if asked.answer.body is None:
        return found
    found += faults(response["content"]["application/json"]["schema"], asked.answer.body)
    # The description leaves an issue's fields open, and has the shapes of these elsewhere.
    for issue in asked.answer.body.get("issues", []):
        for field, shape in {"comment": "PageOfComments", "reporter": "UserDetails", "status": "StatusDetails"}.items():
            found += faults({"$ref": f"#/components/schemas/{shape}"}, issue["fields"].get(field, {}))
    return found


async def test_jira(tmp_path):
    description = json.loads(published("jira-cloud-v3.subset.openapi.json"), object_hook=with_null)
    with Jira() as jira:
        exchanges = await exchanges_with(jira, tmp_path)
    assert [asked.path.rpartition("/")[2] for asked in exchanges] == ["myself", "jql", "comment", "jql", "jql"]
    assert [jira_faults(description, asked) for asked in exchanges] == [[]] * 5
    wrong = deepcopy(exchanges[1])
    wrong.target += "&startAt=0"
    wrong.answer.body["total"] = 7
    assert len(jira_faults(description, wrong)) == 2


async def test_linear(tmp_path):
    schema = build_schema(published("linear-schema.graphql"), assume_valid=True)
    with Linear() as linear:
        exchanges = await exchanges_with(linear, tmp_path)
    assert [exchange_faults(schema, asked) for asked in exchanges] == [[]] * 3
    for old, new in [(b"botActor", b"bot"), (b'"eq"', b'"is"')]:
        wrong = deepcopy(exchanges[0])
        wrong.content = wrong.content.replace(old, new)
        assert exchange_faults(schema, wrong)


async def test_jira_as_a_board(project):
    description = json.loads(published("jira-cloud-v3.subset.openapi.json"), object_hook=with_null)
    exchanges = await every_exchange(JiraBoard, project)
    assert len({(asked.method, re.sub(r"\d", "", asked.path)) for asked in exchanges}) == 9
    assert [fault for asked in exchanges for fault in jira_faults(description, asked)] == []


async def test_linear_as_a_board(project):
    schema = build_schema(published("linear-schema.graphql"), assume_valid=True)
    exchanges = await every_exchange(LinearBoard, project)
    assert [fault for asked in exchanges for fault in exchange_faults(schema, asked)] == []
