name: land-plan
description: Brings a new or edited plan from the owner's checkout to the base branch.
steps:
  - uses: pr.publish
  - uses: lane.approve
    with: {at: merge}
  - uses: merge.wait
