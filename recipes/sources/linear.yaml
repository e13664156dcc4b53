description: Issues in Linear
webhook: linear
inputs:
  token:
    secret: LINEAR_API_KEY
    description: a personal API key
  team:
    default: null
    ask: true
    description: a team's key, such as ENG
  filter:
    type: object
    default: {}
    description: 'Linear''s IssueFilter, such as {"state": {"type": {"eq": "started"}}}'
  url:
    address: true
    default: https://api.linear.app/graphql
    description: the address of the API
http:
  url: ${{ inputs.url }}
  headers:
    # An API key goes without "Bearer".
    Authorization: ${{ inputs.token }}
  graphql:
    query: |
      query Issues($filter: IssueFilter, $after: String) {
        issues(filter: $filter, first: 100, after: $after, orderBy: createdAt) {
          pageInfo { hasNextPage endCursor }
          nodes {
            identifier title url updatedAt description
            state { name }
            assignee { name }
            creator { name }
            comments(first: 1, orderBy: createdAt) { nodes { body user { name } botActor { name } } }
          }
        }
      }
    variables:
      filter: "${{ merge(inputs.filter, inputs.team && {team: {key: {eq: inputs.team}}} || `{}`) }}"
  # Linear throttles with the status 400.
  paging:
    by: cursor
    param: after
    next: data.issues.pageInfo.endCursor
    more: data.issues.pageInfo.hasNextPage
items: data.issues.nodes
map:
  id: identifier
  updated_at: updatedAt
  title: title
  url: url
  # Comments come newest first.
  body: "not_null(comments.nodes[0], {body: description}).body"
  author: "not_null(comments.nodes[0], {user: creator}) | user.name || botActor.name"
  creator: creator.name
  status: state.name
  assignee: assignee.name
trust: all
