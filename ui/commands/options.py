"""Options that several commands take."""

from typing import Annotated

from typer import Option

Json = Annotated[bool, Option("--json", help="Print JSON.")]
As = Annotated[str | None, Option("--as", metavar="NAME", help="Act as this coordinator; also LANEHERD_COORDINATOR.")]
Everywhere = Annotated[bool, Option("--all", help="Every project, not only this one.")]
