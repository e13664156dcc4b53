from laneherd.core.documents.yaml_file import read_yaml
from laneherd.core.pipelines.outline import outline
from laneherd.core.pipelines.pipeline import Definition, Pipeline

MAIN = """
inputs: {who: {}, files: {type: array, default: [a, b]}, note: {default: null}}
triggers: [{cron: 0 2 * * *, timezone: UTC, with: {who: night}}]
budget: {tokens: 2k, time: 90m}
steps:
  - id: each
    for_each: inputs.files
    parallel: 2
    slot: ${{ item }}
    run: [echo, "${{ inputs.who }} ${{ item }} ${{ inputs.note }}"]
    env: {KEY: "${{ secrets.KEY }}"}
    retry: {max: 2, delay: 30s, repair: [run: make clean]}
  - parallel: true
    if: inputs.note
    steps:
      - {run: poll, barrier: true, repeat: {until: lane.last, max: 3, every: 1h}}
  - uses: pipeline.call
    with: {pipeline: inner, inputs: {a: "${{ inputs.who }}", b: "${{ steps.each }}"}}
finally: [{run: tidy, on_error: continue}]
"""
INNER = """
inputs: {a: {}, b: {default: unused}}
steps: [{uses: report, with: {text: "${{ inputs.a }} ${{ inputs.b }}"}}]
"""
OUTLINE = """\
inputs:
  files: ["a", "b"]
  note: null
  who: ${{ inputs.files }}
triggers:
  - cron 0 2 * * *
    timezone: UTC
    with:
      who: night
budget:
  tokens: 2000
  time: 90m
steps:
  - each: run echo '${{ inputs.files }} ${{ item }} ${{ inputs.note }}'
    for each: ["a", "b"]
    parallel: up to 2 at once
    slot: ${{ item }}
    retry: up to 2 times, 30s apart
    env:
      KEY: ${{ secrets.KEY }}
    before each further try:
      - run make clean
  - group
    parallel: up to 100 at once
    if: inputs.note (false)
    - run poll
      barrier: waits for all the steps before it
      repeat: until lane.last, at most 3 rounds, 1h apart
  - pipeline.call
    with:
      pipeline: inner
      inputs: {"a": "${{ inputs.files }}", "b": "${{ steps.each }}"}
    steps:
      - report
        with:
          text: ${{ inputs.files }} ${{ inputs.b }}
finally:
  - run tidy
    on error: continue"""


def test_an_outline_fills_in_what_the_inputs_decide_once_and_leaves_the_rest():
    main, inner = (read_yaml(text, "f").read(Pipeline) for text in (MAIN, INNER))
    lines = outline(Definition(pipeline=main, called={"inner": inner}), {"who": "${{ inputs.files }}"})
    assert lines == OUTLINE.splitlines()
