description: Tickets in Jira Data Center, 8.14 or later
inputs:
  site:
    address: true
    description: your server, such as https://jira.example.com
  jql:
    description: which tickets, such as project = SHOP
  token:
    secret: JIRA_TOKEN
    description: a personal access token
  fields:
    type: list
    default: []
    description: further fields to ask for, which your own "map" can then read
http:
  url: ${{ inputs.site }}/rest/api/2/search
  auth:
    bearer: ${{ inputs.token }}
  query:
    jql: ${{ inputs.jql }}
    fields: ${{ join(',', ['summary,updated,status,assignee,reporter,description,comment', inputs.fields][]) }}
    maxResults: 100
  # Jira may take a caller with an expired token for an anonymous one.
  check: ${{ inputs.site }}/rest/api/2/myself
  error: >-
    (contains(header('x-seraph-loginreason') || '', 'AUTHENTICAT') && 'the token is wrong or has expired')
    || errorMessages[0]
  paging: {by: offset, param: startAt, total: total}
  detail:
    if: fields.comment.total > length(fields.comment.comments || '')
    url: ${{ inputs.site }}/rest/api/2/issue/${{ key }}/comment
    query: {orderBy: -created, maxResults: 1}
items: issues
map:
  id: key
  updated_at: fields.updated
  title: fields.summary
  url: ${{ inputs.site }}/browse/${{ key }}
  body: >-
    not_null(detail.comments[0], newest(fields.comment.comments, 'created'), {body: fields.description}).body
  author: >-
    not_null(detail.comments[0], newest(fields.comment.comments, 'created'), {author: fields.reporter})
    | author.displayName
  creator: fields.reporter.displayName
  status: fields.status.name
  assignee: fields.assignee.displayName
trust: all
