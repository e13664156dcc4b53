"""The terminal view's dialogs."""

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from ...core.inbox.reports import with_effect
from ...core.text import plain
from ..views.diffs import Diff
from ..views.status import RequestView

HELP = """\
↑ ↓            select
n              the next request
→ ←            unfold, fold
Enter, click   fold, open a link, or read a request
a              show or hide what is ticked
o              open the line's link, else its pull request or its run

y              approve, or allow once
r              reject, with a reason
e              answer a question or a failure; put a notice aside
d              the diff
t              attach to the agent

?              this help
q              quit"""


class TextDialog(ModalScreen[None]):
    BINDINGS = [Binding("escape,q,question_mark", "dismiss")]

    def __init__(self, text: Text) -> None:
        super().__init__()
        self._text = text

    def compose(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(self._text)
        yield Static("↑↓ scroll  Esc back", classes="keys")


class Deciding(ModalScreen[str | None]):
    """Asks for the decision on one request, which stays the same while the list behind it changes."""

    BINDINGS = [
        Binding("escape", "dismiss"),
        Binding("enter", "approve"),
        Binding("up", "roll(-3)"),
        Binding("down", "roll(3)"),
    ]

    def __init__(self, request: RequestView, verb: str) -> None:
        super().__init__()
        self._request, self._verb = request, verb

    def compose(self) -> ComposeResult:
        with VerticalScroll(can_focus=False):
            yield Static(request_text(self._request))
        if self._verb == "approve":
            yield Static(f"Enter approves request {self._request.id}  ↑↓ scroll  Esc back", classes="keys")
        else:
            answer = "Your answer, or an option's number" if self._request.options else "Your answer"
            yield Input(placeholder=answer if self._verb == "answer" else "Your reason")
            yield Static("Enter sends  ↑↓ scroll  Esc back", classes="keys")

    def action_roll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)

    def action_approve(self) -> None:
        if self._verb == "approve":
            self.dismiss("")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if text := event.value.strip():
            options = {str(number): option for number, option in enumerate(self._request.options, 1)}
            # An option that is itself a number means itself.
            by_number = self._verb == "answer" and text not in self._request.options
            self.dismiss(options.get(text, text) if by_number else text)


def request_text(request: RequestView) -> Text:
    lines = [request.text, *(f"For the owner: {why}" for why in [request.escalation] if why), *request.attachments]
    lines += [f"{number}. {with_effect(option, request.effects)}" for number, option in enumerate(request.options, 1)]
    return Text(f"{request.kind} {request.id}\n", "bold yellow").append(plain("\n".join(lines)), "not bold default")


def diff_text(diff: Diff) -> Text:
    text, styles = Text(), {"added": "green", "removed": "red", "hunk": "cyan", "same": ""}
    text.append(diff.command, "dim")
    if diff.warning:
        text.append(f"\n{diff.warning}", "bold yellow")
    for file in diff.files:
        text.append(f"\n\n{file.name}", "bold")
        if not file.is_whole:
            text.append("  (not shown whole)", "bold yellow")
        for kind, line in file.lines:
            text.append(f"\n{line}", styles[kind])
    return text if diff.files else text.append("\n\nNothing differs.")
