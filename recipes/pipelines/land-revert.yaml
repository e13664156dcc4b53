name: land-revert
description: Takes merged work back, for `laneherd drop` and `laneherd redo`.
steps:
  - uses: worktree.open
  - id: revert
    uses: lane.revert
  - uses: agent.prompt
    if: steps.revert.conflicts
    with:
      prompt: ${{ work.brief }}
  - id: ship
    steps:
      - uses: lane.verify
      - uses: lane.approve
        with: {at: publish}
      - uses: pr.publish
      - uses: pr.wait
      - uses: lane.approve
        with: {at: merge}
      - uses: merge.wait
    retry:
      max: 5
      repair:
        - uses: agent.prompt
          with:
            prompt: ${{ failure.message }}
    on_error: ask
  - uses: worktree.close
