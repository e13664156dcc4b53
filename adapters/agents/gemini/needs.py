"""What Gemini CLI needs of its sandbox."""

import sys
from pathlib import Path

from ...sandbox.needs import AgentFolder, Needs
from ...sandbox.places import GEMINI_KEYS, GEMINI_LOGIN
from ...sandbox.protocol import Rule
from ..launches import hosts_in
from ..protocol import Place
from .billing import chosen_login, implied_login
from .user_files import folder_of, with_own_variables

_HOSTS = tuple(f"{name}.googleapis.com" for name in ("generativelanguage", "cloudcode-pa", "oauth2", "www"))
_URLS = ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT")
_RECORDS = ("tmp", "history", "projects.json*", "installation_id", "state.json", "google_accounts.json")
"""The owner's sessions obey the memory and skills in `tmp`, and run git in the repositories in `history`."""


def needs(place: Place) -> Needs:
    folder, env = folder_of(place.env), with_own_variables(place.env)
    variables, hosts = ["GEMINI_*", "GOOGLE_API_KEY"], [*_HOSTS, *hosts_in(env.get(name, "") for name in _URLS)]
    # The keys are hidden from lanes, and without a stand-in nothing else would show them.
    readable, folders = [folder / name for name in GEMINI_KEYS], [AgentFolder(folder, (GEMINI_LOGIN,), unseen=_RECORDS)]
    if sys.platform == "darwin":
        # There it keeps its records once it is told that it runs in Seatbelt.
        folders.append(AgentFolder(folder.parent / ".cache/.gemini", (), ("*",)))
    if (chosen_login(env) or implied_login(env)) == "vertex-ai":
        variables.append("GOOGLE_APPLICATION_CREDENTIALS")
        hosts.append("*.googleapis.com")
        readable += [] if env.get("GOOGLE_API_KEY") else [Path(env.get("HOME", "/"), ".config/gcloud")]
    return Needs(
        variables=tuple(variables),
        hosts=tuple(hosts),
        folders=tuple(folders),
        rules=tuple(Rule(path.resolve(), "read") for path in readable if path.exists()),
        login=folder / GEMINI_LOGIN,
    )
