"""One turn of Codex as the engine sees it. `driver.py` does the talking, and goes on while the engine is down."""

from pydantic import ValidationError

from ...process.children import Child, ChildState, Exited, Launch, Running, Unstarted
from ...terminals.seating import seated
from ..launches import driver_command, exit_reason, mask_of
from ..protocol import Broke, Finished, Halted, Limited, Reply, Turn, TurnState, Vanished, Vitals, Working
from ..questions import keep_reply, kept_reply
from . import settings
from .records import ORDERS, CodexEnding, CodexLine, CodexOrders, CodexProgress


class CodexAgent:
    # Codex leaves a slow command running, and the model asks for the rest of its output.
    patience: float | None = None

    def __init__(self, child: Child) -> None:
        self._child = child
        self._progress: CodexProgress | None = None
        self._orders: CodexOrders | None = None
        self._story: list[str] = []
        self._offset = self._pulse = 0

    def begin(self, turn: Turn) -> None:
        if self._child.state() != Unstarted():
            return
        orders = CodexOrders(
            prompt=turn.prompt,
            profile=turn.profile,
            worktree=turn.worktree.resolve(),
            commands=turn.commands,
            session=turn.session,
            fork=turn.fork,
            in_pane=turn.seat is not None,
        )
        self._child.keep(ORDERS, orders.model_dump_json(exclude_defaults=True).encode())
        argv = [*driver_command(f"{__package__}.driver"), str(self._child.directory)]
        launch = Launch(argv, turn.worktree, settings.environment(turn), mask_of(turn))
        self._child.start(seated(launch, turn.seat, self._child) if turn.seat else launch)

    def look(self) -> TurnState:
        # The state first: once it says ended, the output that follows is complete.
        state = self._child.state()
        lines, self._offset = self._child.lines(self._offset)
        for line in lines:
            self._take(line)
        progress = self._so_far()
        if not isinstance(state, Running):
            return self._ended(progress, progress.ending) if progress.ending else self._cut_short(progress, state)
        if progress.ending and self._in_pane():
            return self._ended(progress, progress.ending)
        return Working(tuple(dialog for dialog in progress.dialogs if not kept_reply(self._child, dialog.id)))

    def reply(self, dialog: str, reply: Reply) -> None:
        if isinstance(state := self.look(), Working) and any(each.id == dialog for each in state.dialogs):
            keep_reply(self._child, dialog, reply)

    def vitals(self) -> Vitals:
        progress = self._so_far()
        return Vitals(progress.session, progress.heard, progress.fill, progress.model, self._pulse)

    def story(self) -> list[str]:
        return list(self._story)

    def _take(self, text: bytes) -> None:
        try:
            line = CodexLine.model_validate_json(text)
        except ValidationError:
            return  # The pane's host writes here too.
        self._pulse += 1
        self._progress = line.progress or self._progress
        self._story += [line.story] if line.story else []

    def _ordered(self) -> CodexOrders | None:
        if self._orders is None and (kept := self._child.kept(ORDERS)):
            self._orders = CodexOrders.model_validate_json(kept)
        return self._orders

    def _so_far(self) -> CodexProgress:
        orders = self._ordered()
        return self._progress or CodexProgress(session=orders.session if orders and not orders.fork else None)

    def _in_pane(self) -> bool:
        orders = self._ordered()
        return orders is not None and orders.in_pane

    def _ended(self, progress: CodexProgress, ending: CodexEnding) -> TurnState:
        match ending.how:
            case "finished":
                return Finished(ending.text, progress.session, progress.tokens)
            case "limited":
                return Limited(ending.reset, progress.session, progress.tokens, progress.heard)
            case "interrupted" if self._in_pane():
                return Halted(progress.session, progress.tokens)
            case _:
                return Broke(ending.text, progress.session, progress.tokens, progress.heard)

    def _cut_short(self, progress: CodexProgress, state: ChildState) -> TurnState:
        if not isinstance(state, Exited):
            return Vanished(progress.session, progress.heard)
        reason = exit_reason("before the end of its turn, Codex", state.code, self._child.stderr())
        return Broke(reason, progress.session, progress.tokens, progress.heard, died=True)
