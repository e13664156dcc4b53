"""What an agent reports about its provider, beside its work."""

from dataclasses import dataclass
from typing import Literal

Trouble = Literal["outage", "login", "credit", "too_long"]
"""Why a turn has failed through no fault of the work.

`outage` is also an overload, or a provider that cannot be reached. `login` has expired, is missing or is refused.
`credit` has run out, and no reset will bring it back. `too_long` is a prompt that the model's context cannot hold.
"""


@dataclass(frozen=True)
class UsageWindow:
    """One period of a subscription's allowance, such as five hours or a week."""

    used: float
    """From 0 to 1."""
    reset: float | None
    """In seconds since 1970."""
