inputs:
  site: {}
  nap: {default: "0"}
outputs:
  each: ${{ steps.each.results[*].stdout }}
  rounds: ${{ steps.loop.json }}
  called: ${{ steps.called.outputs.said }}
  rest: ["${{ steps.question.answer }}", "${{ steps.post.status }}", "${{ steps.agent.data.n }}", "${{ steps.slow.error.kind }}"]
steps:
  - id: each
    for_each: [a, b]
    parallel: true
    env: {I: "${{ item }}", NAP: "${{ inputs.nap }}"}
    run: echo each $I >> log; sleep $NAP; echo $I
  - parallel: true
    steps:
      - {id: question, slot: x, uses: ask.question, with: {text: Colour?}}
      - {slot: x, if: steps.question.answer == 'blue', uses: report, with: {text: blue}}
      - {slot: y, uses: wait, with: {for: 1s}}
      - {barrier: true, uses: ask.approval, with: {text: Go on?}}
  - id: loop
    env: {NAP: "${{ inputs.nap }}"}
    run: echo round >> log; sleep $NAP; grep -c round log
    repeat: {until: "steps.loop.json == `2`", max: 3}
  - run: echo try >> log; grep -q repair log
    retry: {max: 1, repair: [run: echo repair >> log]}
  - {id: slow, uses: wait, with: {for: 1h}, timeout: 1s, on_error: continue}
  - {id: called, uses: pipeline.call, with: {pipeline: called}}
  - {id: post, uses: http, with: {url: "${{ inputs.site }}/201", method: POST}}
  - {id: agent, uses: agent.prompt, with: {prompt: Count, schema: {required: [n]}}}
finally:
  - run: echo closed >> log
