name: write-plan
description: An agent writes a plan, which is checked and put into the main checkout. `laneherd plan new` starts it.
inputs:
  goal:
    description: What is to be built.
  file:
    description: A new Markdown file, from the repository's root.
  profile:
    default: null
    description: The agent's profile.
outputs:
  file: ${{ inputs.file }}
steps:
  - id: brief
    uses: plan.brief
    with:
      goal: ${{ inputs.goal }}
      file: ${{ inputs.file }}
  - id: draft
    uses: agent.prompt
    with:
      prompt: ${{ steps.brief.text }}
      profile: ${{ inputs.profile }}
      session: planner
      worktree: true
  - uses: plan.deliver
    with:
      file: ${{ inputs.file }}
      worktree: ${{ steps.draft.worktree }}
    retry:
      max: 3
      repair:
        - uses: agent.prompt
          with:
            prompt: ${{ failure.message }}
            profile: ${{ inputs.profile }}
            session: planner
            worktree: true
    on_error: ask
