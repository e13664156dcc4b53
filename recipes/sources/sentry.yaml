description: Errors in Sentry
inputs:
  organization:
    scope: true
    description: your organization's slug
  token:
    secret: SENTRY_AUTH_TOKEN
    description: a token with the scope event:read
  project:
    default: null
    ask: true
    description: a project's slug or id
  query:
    default: is:unresolved
    description: which issues
  environment:
    default: null
    description: only this environment
  comments:
    type: boolean
    default: true
    description: whether to read comments, whose endpoint Sentry does not document
  site:
    address: true
    default: https://sentry.io
    description: your region or server, such as https://de.sentry.io
http:
  url: ${{ inputs.site }}/api/0/organizations/${{ inputs.organization }}/issues/
  auth:
    bearer: ${{ inputs.token }}
  query:
    project: ${{ inputs.project }}
    query: ${{ inputs.query }}
    environment: ${{ inputs.environment }}
    # By first sighting, so that no issue changes its page while the pages are read.
    sort: new
    limit: 100
  # The last page has a link to a next one too.
  paging:
    by: link
    more: next_link().results == 'true'
  detail:
    if: inputs.comments && numComments > `0`
    url: ${{ inputs.site }}/api/0/organizations/${{ inputs.organization }}/issues/${{ id }}/comments/
map:
  id: shortId
  updated_at: lastSeen
  title: title
  url: permalink
  body: detail[0].data.text || culprit
  author: detail[0].user.name
  # Anyone who can send the project an error writes a title.
  creator: "'an error report'"
  status: substatus || status
  assignee: assignedTo.name
  level: level
