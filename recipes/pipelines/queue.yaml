name: queue
description: Works off the prompts of `laneherd queue add`. Each slot has a session, a worktree and a branch of its own.
inputs:
  agents:
    type: integer
    default: 4
    description: How many slots are at work at once, up to 8.
# Like every trigger, this fires only in a project's own copy: laneherd eject queue
triggers:
  - cron: 0 22 * * *
steps:
  - id: agents
    for_each: [1, 2, 3, 4, 5, 6, 7, 8]
    if: item <= inputs.agents
    parallel: true
    repeat:
      until: steps.next.entry == `null`
      max: 1000
    steps:
      - id: next
        uses: queue.take
      - if: steps.next.entry
        steps:
          - id: work
            uses: agent.prompt
            with:
              prompt: ${{ steps.next.entry.prompt }}
              profile: ${{ steps.next.entry.profile }}
              session: ${{ steps.next.entry.slot }}
              worktree: true
            on_error: continue
          - uses: queue.finish
            with:
              id: ${{ steps.next.entry.id }}
              failed: ${{ steps.work.error != `null` }}
              result: "${{ steps.work.error.message || join(': ', [steps.work.branch, steps.work.message]) }}"
          - uses: report
            with:
              text: |-
                Entry ${{ steps.next.entry.id }} of the queue ${{ steps.work.error && 'has failed' || 'is done' }}, in the slot ${{ steps.next.entry.slot }}.
                ${{ steps.work.error.message || join(' has: ', [steps.work.branch, steps.work.message]) }}
              wake: ${{ steps.work.error != `null` }}
