name: queue
description: Works off the prompts of `laneherd queue add`. Each slot has a session, a worktree and a branch of its own.
inputs:
  agents:
    type: integer
    default: 4
    description: How many slots are at work at once, from 1 to 8.
  stop_on_failure:
    type: boolean
    default: false
    description: Pause the queue after any entry that fails.
# Like every trigger, this fires only in a project's own copy: laneherd eject queue
triggers:
  - cron: 0 22 * * *
steps:
  - id: agents
    for_each: [1, 2, 3, 4, 5, 6, 7, 8]
    if: item == `1` || item <= inputs.agents
    parallel: true
    repeat:
      until: steps.next.entry == `null`
      max: 1000
    steps:
      - id: next
        uses: queue.next
        with:
          stop_on_failure: ${{ inputs.stop_on_failure }}
      - if: steps.next.entry
        uses: report
        with:
          text: |-
            Entry ${{ steps.next.entry.id }} of the queue ${{ steps.next.entry.failed && 'has failed' || steps.next.entry.landing && 'waits to be merged' || 'is done' }}, on ${{ steps.next.entry.branch || 'no branch' }}.
            ${{ steps.next.entry.message }}
          wake: ${{ steps.next.entry.failed }}
