"""What an expression names is what its parser finds in it, however it is spelled."""

import json

import pytest

from laneherd.core.config.templates import checked
from laneherd.core.documents.secret_fields import one_secret, secrets_mentioned
from laneherd.core.pipelines.outline import outline
from laneherd.core.pipelines.pipeline import Definition


@pytest.mark.anyio
async def test_an_if_is_judged_for_each_item_only_if_it_reads_the_item(herd):
    await herd.launch(
        """
        inputs: {kinds: {type: array, default: [{item: x}]}}
        outputs:
          text: ${{ steps.text }}
          field: ${{ steps.field }}
          rooted: ${{ steps.rooted.results[*].stdout }}
        steps:
          - {id: text, for_each: [a, b], if: "'an item' == 'none'", run: echo}
          - {id: field, for_each: [a, b], if: "inputs.kinds[?item == 'y']", run: echo}
          - {id: rooted, for_each: [a, b], if: "@.item == 'b'", run: [echo, "${{ item }}"]}
        """
    )
    assert herd.job.outputs == {"text": None, "field": None, "rooted": ["b"]}


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        ("inputs.a == 'x'", " (true)"),
        ("inputs . a == 'x'", " (true)"),
        ("keys(inputs)[?@ == 'later'] || 'inputs.' == 'x'", ""),
    ],
)
def test_a_dry_run_judges_only_what_the_known_inputs_decide(condition, verdict):
    pipeline = {"inputs": {"a": {}, "later": {}}, "steps": [{"run": "true", "if": condition}]}
    assert f"    if: {condition}{verdict}" in outline(Definition.model_validate({"pipeline": pipeline}), {"a": "x"})


@pytest.mark.parametrize(
    "text",
    [
        "token: ${{ secrets.KEY }}",
        'token: "${{\\tsecrets.KEY }}"',
        'token: "${{ secrets.\\\n  KEY }}"',
        'token: ${{ secrets."KEY" }}',
        "token: ${{ secrets.KEY }}\n  broken: [",
    ],
)
def test_a_secret_that_a_file_names_is_withheld_however_it_is_spelled(text):
    assert set(secrets_mentioned(text)) == {"KEY"}


def test_nothing_may_stand_beside_the_one_secret_of_a_field():
    with pytest.raises(ValueError, match="does not belong in a file"):
        one_secret("${{ secrets.KEY }}hunter2}}")


def test_a_string_inside_a_template_is_not_taken_for_a_misspelt_expression():
    assert checked(template := "${{ 'write {{ work.title }}' }}") == template
    with pytest.raises(ValueError, match="write it as"):
        checked("${{ lane.name }}-{{ work.title }}")


@pytest.mark.anyio
async def test_json_that_is_too_long_to_keep_fails_its_step_and_is_never_read_as_null(herd, project):
    project.write({"long.json": json.dumps(["finding"] * 100_000)})
    await herd.launch(
        """
        steps:
          - run: cat long.json
          - {id: scan, run: cat long.json}
          - {if: "!(steps.scan.json)", run: echo clean >> log}
        """
    )
    assert (herd.job.state, project.log(), str(herd.job.reason).startswith('the step "scan" failed')) == (
        "failed",
        [],
        True,
    )
