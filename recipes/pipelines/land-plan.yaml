name: land-plan
description: Brings a new or edited plan from the owner's checkout to the base branch.
steps:
  - uses: lane.approve
    with: {at: publish}
  - uses: pr.publish
  - uses: lane.approve
    with: {at: merge}
  - uses: merge.wait
