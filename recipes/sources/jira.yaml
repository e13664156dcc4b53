description: Tickets in Jira Cloud
inputs:
  site:
    address: true
    description: your site, such as https://example.atlassian.net
  jql:
    description: which tickets, such as project = SHOP
  email:
    secret: JIRA_EMAIL
    plain: true
    description: the address of your Atlassian account
  token:
    secret: JIRA_API_TOKEN
    description: an API token of that account
  api:
    address: true
    default: null
    description: for a token with scopes, https://api.atlassian.com/ex/jira/CLOUD-ID
  fields:
    type: list
    default: []
    description: further fields to ask for, which your own "map" can then read
http:
  url: ${{ inputs.api || inputs.site }}/rest/api/3/search/jql
  auth:
    username: ${{ inputs.email }}
    password: ${{ inputs.token }}
  query:
    jql: ${{ inputs.jql }}
    fields: ${{ join(',', ['summary,updated,status,assignee,reporter,description,comment', inputs.fields][]) }}
    maxResults: 100
  # Jira takes a caller with an expired token for an anonymous one, and answers 200 with what those may see.
  check: ${{ inputs.api || inputs.site }}/rest/api/3/myself
  error: >-
    (contains(header('x-seraph-loginreason') || '', 'AUTHENTICAT') && 'the token is wrong or has expired')
    || errorMessages[0]
  paging:
    by: token
    param: nextPageToken
    next: nextPageToken
    more: isLast == `false` || nextPageToken != `null`
  # A search gives only some of a ticket's comments.
  detail:
    if: fields.comment.total > length(fields.comment.comments || '')
    url: ${{ inputs.api || inputs.site }}/rest/api/3/issue/${{ key }}/comment
    query: {orderBy: -created, maxResults: 1}
items: issues
map:
  id: key
  updated_at: fields.updated
  title: fields.summary
  url: ${{ inputs.site }}/browse/${{ key }}
  body: >-
    not_null(detail.comments[0], newest(fields.comment.comments, 'created'), {body: fields.description})
    | adf_text(body)
  author: >-
    not_null(detail.comments[0], newest(fields.comment.comments, 'created'), {author: fields.reporter})
    | jira_name(author)
  creator: jira_name(fields.reporter)
  status: fields.status.name
  assignee: fields.assignee.displayName
trust: all
