"""Claude Code."""

from ..protocol import Kind
from .headless import ClaudeAgent

KIND = Kind(ClaudeAgent, ClaudeAgent, lambda profile: profile.first_set("terminal"))
