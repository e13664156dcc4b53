"""Codex, through its app server. In a pane, its own screen is a second client of that server."""

from ..protocol import Kind
from .agent import CodexAgent
from .billing import payer
from .rollout import own_session
from .settings import interactive, unenforceable

KIND = Kind(CodexAgent, CodexAgent, unenforceable, interactive, own_session, payer)
