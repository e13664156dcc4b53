description: Issues of a repository on GitHub
webhook: github
inputs:
  repo:
    scope: true
    description: the repository, such as acme/shop
  token:
    secret: GITHUB_TOKEN
    description: a token that may read its issues
  labels:
    type: list
    default: null
    description: only issues with one of these labels
  states:
    type: list
    default: [OPEN]
    description: OPEN, CLOSED or both
  url:
    address: true
    default: https://api.github.com/graphql
    description: the address of the GraphQL API
http:
  url: ${{ inputs.url }}
  auth:
    bearer: ${{ inputs.token }}
  graphql:
    query: |
      query Issues($owner: String!, $name: String!, $labels: [String!], $states: [IssueState!], $after: String) {
        repository(owner: $owner, name: $name) {
          issues(first: 100, after: $after, labels: $labels, states: $states) {
            pageInfo { hasNextPage endCursor }
            nodes {
              number title url updatedAt state body
              author { login }
              assignees(first: 10) { nodes { login } }
              comments(last: 1) { nodes { body author { login } } }
            }
          }
        }
      }
    variables:
      owner: ${{ split(inputs.repo, '/')[-2] || '' }}
      name: ${{ split(inputs.repo, '/')[-1] }}
      labels: ${{ inputs.labels }}
      states: ${{ inputs.states }}
  paging:
    by: cursor
    param: after
    next: data.repository.issues.pageInfo.endCursor
    more: data.repository.issues.pageInfo.hasNextPage
items: data.repository.issues.nodes
map:
  id: number
  updated_at: updatedAt
  title: title
  url: url
  body: not_null(comments.nodes[-1], @).body
  author: not_null(comments.nodes[-1], @).author.login
  creator: author.login
  status: state
  assignee: join(', ', assignees.nodes[].login)
