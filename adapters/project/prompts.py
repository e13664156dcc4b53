"""The built-in prompts."""

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .files import RECIPES

PROMPTS = Environment(loader=FileSystemLoader(RECIPES / "prompts"), undefined=StrictUndefined, trim_blocks=True)
