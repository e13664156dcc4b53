"""Picks the implementation for a kind of board."""

from ...journal.records.boards import BoardRecord
from ..services import Services
from .backlog_board import BacklogBoard
from .goal_board import GoalBoard
from .plan_board import PlanBoard
from .protocol import BoardKind


def kind_of(services: Services, board: BoardRecord) -> BoardKind:
    return {"plan": PlanBoard, "goal": GoalBoard, "tracker": BacklogBoard}[board.kind](services, board)
