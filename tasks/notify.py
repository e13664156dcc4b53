"""notify."""

from pydantic import BaseModel, Field

from ..core.documents.fields import Format, Word
from ..core.documents.model_errors import suggestion
from ..core.inbox.channels import named
from ..core.pipelines.outcomes import failed
from ..core.text import one_line
from ..engine.steps.call import Call
from ..engine.steps.registry import step
from ..journal.channels import keep_in_step
from ..journal.db.transaction import Transaction
from ..journal.events import about_run, emit

MAX_TEXT = 4000


class NotifyArgs(Format):
    text: Word = Field(min_length=1, description="The message")
    channel: Word | None = Field(default=None, description="A channel's name; else all that follow the run's board")
    urgent: bool = Field(default=False, description="True sends it during quiet hours too")


class Notified(BaseModel):
    channels: list[str] = Field(description="The names of those that it goes to")


@step("notify")
async def notify(args: NotifyArgs, call: Call) -> Notified:
    """Send a message to chat, with an event of the kind `notify.message`. It does not wait for the delivery."""
    known = named(call.config.notify)

    def send(tx: Transaction) -> list[str]:
        if args.channel and args.channel not in known:
            raise failed(
                "notify",
                f'there is no channel "{one_line(args.channel, 60)}"{suggestion(args.channel, known)}',
                "person",
            )
        board = tx.boards.get(call.run.board).name if call.run.board else None
        names = [args.channel] if args.channel else [name for name, each in known.items() if each.follows(board)]
        # A channel that was added a moment ago has to stand before the event.
        keep_in_step(tx, call.run.project, known)
        text = args.text if len(args.text) <= MAX_TEXT else f"{args.text[:MAX_TEXT]} …"
        emit(tx, about_run(tx, call.run), "notify.message", text, data={"channels": names, "urgent": args.urgent})
        return names

    return Notified(channels=call.remember("sent", send))
