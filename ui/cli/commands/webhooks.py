"""webhooks."""

from ....core.errors import Refusal
from ....core.text import counted
from ..client import Client
from ..output import Data, clock, show

_OFF = """\
Webhooks are off, so changes are found by polling alone. To turn them on, add github, gitea or linear to the config:
  webhooks:
    github: ${{ secrets.GITHUB_WEBHOOK_SECRET }}"""


def webhooks(client: Client) -> None:
    """Show the address for GitHub's, Gitea's and Linear's webhooks, and what has arrived there."""
    status = client.get_here("/webhooks")
    if status and status["problem"]:
        cause = f"{status['local']} cannot be opened: {status['problem']}"
        raise Refusal(cause, "end what has that port, or change webhooks.port in the config and in your tunnel")
    show(status, _OFF if status is None else _status_text(status))


def _status_text(status: Data) -> str:
    lines = [
        f"Point your tunnel at: {status['local']}",
        f"Enter as the webhook's URL: {status['url'] or 'the address of that tunnel'}",
    ]
    for each in status["senders"]:
        lines += ["", f"{each['name']}: {_arrivals(each)}"]
        lines.append(f"  A delivery has laneherd read {', '.join(each['reads']) or 'nothing at present'}.")
        if not each["is_set"]:
            lines.append(f"  All are refused until you run: laneherd secret set {each['secret']}")
    if status["refused"]:
        lines += ["", "Refused:"]
        lines += [f"  {each['number']}, the last at {clock(each['last'])}: {each['why']}" for each in status["refused"]]
    return "\n".join(lines)


def _arrivals(sender: Data) -> str:
    if sender["last"] is None:
        return "no delivery since the engine started"
    parts = [f"{counted(sender['accepted'], 'delivery', 'deliveries')} accepted"]
    if sender["repeated"]:
        parts.append(f"{sender['repeated']} sent again")
    if sender["unrelated"]:
        parts.append(f"{sender['unrelated']} about nothing that is read here")
    return f"{', '.join(parts)}; the last at {clock(sender['last'])}"
