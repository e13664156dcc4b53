"""What the terminal view shows at one moment, and where that comes from."""

import asyncio
import os
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...adapters.git.runner import Git
from ...core.documents.model_errors import suggestion
from ...core.errors import Invalid, Refusal
from ...core.text import one_line
from ..cli.client import Client, EngineDown, EngineGaveUp, EngineRestarting
from ..views.boards import LaneView
from ..views.herd import Herd, PlacedBoard
from ..views.progress import Progress, Surveyor
from ..views.unstarted import board_file, checkout_with_plans, from_files

WORKTREES_EVERY = 4


@dataclass(frozen=True)
class ScreenFrame:
    herd: Herd
    progress: dict[tuple[int, str], Progress]
    """By board and lane."""
    warnings: list[str]

    def data(self) -> dict[str, Any]:
        found = self.herd.model_copy(update={"stale": self.warnings}).model_dump(mode="json")
        for board in found["boards"]:
            for lane in board["lanes"]:
                own = self.progress[board["id"], lane["name"]]
                lane |= {"done": own.done, "total": own.total, "ahead": own.ahead, "changed": own.changed}
        return found


class Feed:
    def __init__(self, client: Client, directory: Path, board: str | None, lane: str | None) -> None:
        self.client, self.lane = client, lane
        client.waits_for_restart = False
        self._directory, self._board = directory, board
        self._herd, self._version, self._heard = Herd(), "", 0.0
        self._surveyed: dict[tuple[int, str], tuple[LaneView, float, Progress]] = {}

    async def first(self) -> ScreenFrame:
        frame = await self.next()
        if self.lane and not frame.progress:
            names = [lane.name for board in self._herd.boards or await self._unstarted() for lane in board.lanes]
            raise Refusal(
                f'there is no lane "{one_line(self.lane, 60)}"{suggestion(self.lane, names)}', "laneherd plans"
            )
        return frame

    async def next(self) -> ScreenFrame:
        """With the engine up, it waits a second for a change."""
        warnings: list[str] = []
        try:
            query = {"directory": self._directory, "board": self._board, "unlike": self._version}
            glance = await asyncio.to_thread(self.client.get, "/herd", **query)
            self._herd, self._version, self._heard = Herd.model_validate(glance["herd"]), glance["version"], time.time()
        except (EngineDown, EngineRestarting) as outage:
            self._version = ""
            since = time.strftime("%H:%M:%S", time.localtime(self._heard))
            known = f"states are as of {since}" if self._heard else "this is only what the files say"
            if isinstance(outage, EngineRestarting):
                warnings.append(f"The engine is being restarted, so {known}.")
            elif isinstance(outage, EngineGaveUp):
                warnings.append(f"The engine has stopped after a crash loop, so {known}. Next: laneherd status")
            else:
                warnings.append(f"The engine is not running, so {known}. Next: laneherd up")
        herd = self._herd
        try:
            herd = herd if herd.boards else herd.model_copy(update={"boards": await self._unstarted()})
        except Invalid as invalid:
            if self._board:
                raise
            warnings.append(one_line(invalid.cause, 300))
        herd = self._narrowed(herd)
        progress: dict[tuple[int, str], Progress] = {}
        for board in herd.boards:
            surveyor = Surveyor(Git(Path(board.root), os.environ), board.base_ref)
            found = await asyncio.gather(*(self._survey(surveyor, board, lane) for lane in board.lanes))
            progress |= {(board.id, lane.name): own for lane, own in zip(board.lanes, found, strict=True)}
        return ScreenFrame(herd, progress, warnings + herd.stale)

    def failing(self, frame: ScreenFrame, refusal: Refusal) -> ScreenFrame:
        return replace(frame, warnings=[f"This is no longer current: {one_line(refusal.cause, 300)}"])

    async def _unstarted(self) -> list[PlacedBoard]:
        checkout = await checkout_with_plans(self._directory)
        path = checkout and board_file(checkout, self._directory, self._board)
        return [(await from_files(checkout, path))[1]] if checkout and path else []

    def _narrowed(self, herd: Herd) -> Herd:
        if not (self.lane or self._board):
            return herd
        boards = [
            board.model_copy(update={"lanes": lanes})
            for board in herd.boards
            if (lanes := [lane for lane in board.lanes if self.lane in (None, lane.name)])
        ]
        names = {board.name for board in boards}
        requests = [each for each in herd.requests if each.board in names and self.lane in (None, each.lane)]
        return herd.model_copy(update={"boards": boards, "requests": requests, "runs": []})

    async def _survey(self, surveyor: Surveyor, board: PlacedBoard, lane: LaneView) -> Progress:
        known, now = self._surveyed.get((board.id, lane.name)), time.monotonic()
        # The more worktrees there are, the more seldom each is looked at.
        if known is None or known[0].rows != lane.rows or now > known[1] + WORKTREES_EVERY + len(board.lanes) / 5:
            known = self._surveyed[board.id, lane.name] = lane, now, await surveyor.progress(lane)
        return known[2]
