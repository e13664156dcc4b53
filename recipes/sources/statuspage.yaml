description: The latest incidents on a Statuspage
inputs:
  site:
    address: true
    description: the page, such as https://status.example.com
  token:
    secret: STATUSPAGE_API_KEY
    default: null
    description: a private page's API key
http:
  # It has the latest 50, on one page. Unlike the list of the unresolved, it shows an incident's end.
  url: ${{ inputs.site }}/api/v2/incidents.json
  headers:
    Authorization: ${{ inputs.token && join(' ', ['OAuth', inputs.token]) }}
items: incidents
map:
  id: id
  updated_at: updated_at
  title: name
  url: ${{ inputs.site }}/incidents/${{ id }}
  body: incident_updates[0].body
  status: status
  impact: impact
report_on: [status, impact, body]
