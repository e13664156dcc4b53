"""OpenCode. A turn's child is `driver.py`, which runs OpenCode's server and, in a pane, its screen on top of that."""

from ..protocol import Kind
from .agent import OpenCodeAgent, OpenCodeInPane
from .billing import payer
from .rules import unenforceable
from .settings import interactive

KIND = Kind(OpenCodeAgent, OpenCodeInPane, unenforceable, interactive, payer=payer)
