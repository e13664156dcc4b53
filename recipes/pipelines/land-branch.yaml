name: land-branch
description: Merges a branch that no lane owns, such as one that `laneherd merge` names.
steps:
  - id: ship
    steps:
      - uses: pr.publish
      - uses: pr.wait
      - uses: lane.approve
        with: {at: merge}
      - uses: merge.wait
    retry:
      max: 20                    # for a branch that is pushed to meanwhile
    on_error: ask
