"""Claude Code."""

from ..protocol import Kind
from .headless import ClaudeAgent
from .launching import interactive, unenforceable
from .logs import own_session
from .pane import ClaudeInPane
from .paying import payer

KIND = Kind(ClaudeAgent, ClaudeInPane, unenforceable, interactive, own_session, payer)
