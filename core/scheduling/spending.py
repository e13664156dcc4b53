"""What a board's agents have used, and what is not known about that."""

from collections.abc import Mapping

from pydantic import BaseModel

from ..text import counted


class BoardSpending(BaseModel):
    """The figures are sums of what is known. A turn counts once it has ended."""

    tokens: int | None = 0
    """None if nothing is known, and some were or may have been used. So too the cost."""
    cost: float | None = 0
    """In US dollars."""
    unpriced: dict[str, int] = {}
    """By profile, the turns that have given their tokens and no cost."""
    uncounted: dict[str, int] = {}
    """By profile, the turns that have given neither."""
    predates_totals: bool = False
    """It had turns before the journal kept totals, of which only a part may be recorded."""

    @property
    def is_empty(self) -> bool:
        return self == BoardSpending()

    def __str__(self) -> str:
        """Such as "1,200 tokens and at least $3.40; no cost is known for 2 turns of codex"."""
        lacks_tokens = bool(self.uncounted) or self.predates_totals
        tokens = "" if self.tokens is None else _at_least(f"{self.tokens:,} tokens", lacks_tokens)
        cost = "" if self.cost is None else _at_least(dollars(self.cost), lacks_tokens or bool(self.unpriced))
        figures = " and ".join(filter(None, [tokens, cost]))
        parts = [figures or "unknown"] if figures or not self.uncounted else []
        if self.unpriced:
            parts.append(f"no cost is known for {_turns(self.unpriced)}")
        if self.uncounted:
            turns = _turns(self.uncounted)
            parts.append(f"tokens and cost are unknown for {turns}" if parts else f"{turns} (tokens and cost unknown)")
        if self.predates_totals:
            parts.append("turns from before the upgrade count only as far as they were recorded")
        return "; ".join(parts)


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.01 or amount == 0 else f"${max(amount, 1e-6):.6f}".rstrip("0")


def _at_least(figure: str, is_partial: bool) -> str:
    return f"at least {figure}" if is_partial else figure


def _turns(by_profile: Mapping[str, int]) -> str:
    return " and ".join(f"{counted(turns, 'turn')} of {profile}" for profile, turns in sorted(by_profile.items()))
