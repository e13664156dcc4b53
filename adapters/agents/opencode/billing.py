"""What pays for OpenCode's turns. Each provider has its own credential, and the model chooses among them."""

import re
from collections.abc import Mapping
from pathlib import Path

from ....core.agents.profile import Profile
from ....core.text import plain
from ..launches import answer_to
from ..protocol import Payer

_LISTED = re.compile(r"^● +(.+) (\S+)$", re.MULTILINE)
_STORED = {"api": "a stored API key", "oauth": "a login"}


def payer(profile: Profile, env: Mapping[str, str], checkout: Path) -> Payer:
    said = plain("".join(answer_to([*profile.program, "auth", "list"], env, checkout)))
    provider = f"the provider {profile.model.partition('/')[0]}" if profile.model else "the provider of its model"
    if credentials := [f"{name} ({_STORED.get(how, how)})" for name, how in _LISTED.findall(said)]:
        return Payer(f"{provider}; it has credentials for {', '.join(credentials)}")
    return Payer(f"{provider}, as its config sets that up")
