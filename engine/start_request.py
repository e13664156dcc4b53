"""What a command that starts something sends: the caller's directory, environment and limits."""

from pathlib import Path

from pydantic import BaseModel

from ..core.documents.yaml_file import Document
from ..core.errors import Invalid, Refusal
from ..core.scheduling.budget import Budget


class StartRequest(BaseModel):
    """A caller who hands over an environment, and may set limits for what is started."""

    directory: Path
    env: dict[str, str]
    budget: dict[str, str] = {}
    until: float | None = None

    def limits(self) -> Budget | None:
        try:
            return Document("", self.budget).read(Budget) if self.budget else None
        except Invalid as invalid:
            raise Refusal(
                f"--budget: {invalid.problems[0].message}",
                "write it like --budget turns=20,tokens=2M,cost=12.50,time=4h",
            ) from None
