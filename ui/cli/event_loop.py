"""`asyncio.run` for a command that an agent may call from inside its sandbox. Quick to import."""

from collections.abc import Coroutine
from selectors import DefaultSelector, SelectorKey
from typing import Any, TypeVar

_T = TypeVar("_T")
_TICK = 0.01


class _Ticking(DefaultSelector):
    """A thread wakes the loop by sending on a socket, which Codex's sandbox forbids. So the loop looks by itself."""

    def select(self, timeout: float | None = None) -> list[tuple[SelectorKey, int]]:
        return super().select(_TICK if timeout is None else min(timeout, _TICK))


def run_async(work: Coroutine[Any, Any, _T]) -> _T:
    import asyncio

    with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(_Ticking())) as runner:
        return runner.run(work)
