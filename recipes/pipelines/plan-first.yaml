name: plan-first
description: Has the agent post its plan and wait for an approval, and then runs the lane pipeline.
steps:
  - uses: worktree.open
  - uses: agent.prompt
    with:
      prompt: |
        ${{ work.brief }}

        # Plan first

        Change no file in this turn. Read what you need, and end your turn with your plan: what you will change and
        where, how you will test it, and what is open. You build it once it is approved.
  - uses: plan.approve
    retry:
      max: 5
      repair:
        - uses: agent.prompt
          with:
            prompt: ${{ failure.message }}
    on_error: ask
  - uses: pipeline.call
    with:
      pipeline: lane
