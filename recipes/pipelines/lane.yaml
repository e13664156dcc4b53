name: lane
description: Takes one piece of work from a fresh branch to the base branch.
steps:
  - uses: worktree.open
  - uses: agent.prompt
    with:
      prompt: ${{ work.brief }}
  - id: ship
    steps:
      - uses: lane.verify
      - uses: lane.review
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
    if: lane.last
