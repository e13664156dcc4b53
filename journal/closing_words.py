"""What a lane's agent has said when it handed its work in."""

from ..core.text import ends_of, quoted
from .db.transaction import Transaction
from .runs import definition_of

MAX_SHOWN = 6
"""The first, and one for each repair of the lane pipeline."""
MAX_LENGTH = 3000


def closing_words(tx: Transaction, run: str) -> list[str]:
    """The last message before each `lane.verify`, and the last of all. The first is about the work, the rest about
    its repairs."""
    if tx.runs.get(run).pruned:
        return []
    said, words = "", list[str]()
    verifying = {step.label for step in definition_of(tx, run).steps() if step.uses == "lane.verify"}
    for step in tx.steps.all(run=run, is_leaf=True):
        if step.label in verifying:
            words.append(said)
        elif step.state == "succeeded" and isinstance(message := step.result.get("message"), str):
            said = message.strip()
    return [each for each in dict.fromkeys([*words, said]) if each]


def hand_back_note(tx: Transaction, run: str) -> str:
    return "".join(closing_words(tx, run)[:1])


def shown_words(tx: Transaction, run: str) -> list[tuple[str, str]]:
    """Each with who said it."""
    words = closing_words(tx, run)
    later = [("After a repair it said", each) for each in words[1:][1 - MAX_SHOWN :]]
    return [
        (who, ends_of(text, MAX_LENGTH)) for who, text in [*(("Its agent said", each) for each in words[:1]), *later]
    ]


def quoted_words(tx: Transaction, run: str) -> list[str]:
    """As paragraphs of a request."""
    return [f"{who}, quoted:\n{quoted(text)}" for who, text in shown_words(tx, run)]
