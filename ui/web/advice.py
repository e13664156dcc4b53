"""A refusal's way out is worded for the command line. This words it for someone who is looking at a page."""

import re

_ON_A_PAGE = {
    r"(status|inbox|runs|agent list|queue list|hold|--help)\b.*": "load the page again, or look at the overview",
    r"(approve|reject|answer|ack) \d+.*": "use the buttons on the request's page",
    r"retry \S+": "press Retry on the run's page",
    r"agent (message|logs) .*": "use the agent's box on its lane's page",
}


def for_a_browser(way_out: str) -> str:
    """What no page can do stays a command, and says so."""
    before, found, command = way_out.partition("laneherd ")
    for pattern, words in _ON_A_PAGE.items():
        if found and re.fullmatch(pattern, command):
            return f"{before}{words}" if before.endswith(": ") else words
    return f"in a terminal, run {way_out}" if found and not before else way_out
