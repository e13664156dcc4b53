name: agent
description: Gives a spawned agent a turn. `laneherd agent spawn` starts it, and so does a message to an idle one.
inputs:
  prompt: {default: ""}
  profile: {default: null}
  model: {default: null}
  effort: {default: null}
  labels: {type: array, default: []}
  worktree: {type: boolean, default: false}
  ref: {default: null}
outputs:
  message: ${{ steps.turn.message }}
  branch: ${{ steps.turn.branch }}
steps:
  - id: turn
    uses: agent.prompt
    with:
      prompt: ${{ inputs.prompt }}
      profile: ${{ inputs.profile }}
      model: ${{ inputs.model }}
      effort: ${{ inputs.effort }}
      labels: ${{ inputs.labels }}
      worktree: ${{ inputs.worktree }}
      ref: ${{ inputs.ref }}
