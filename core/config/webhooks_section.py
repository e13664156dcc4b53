"""Which services may tell the engine that something has changed."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from ..documents.fields import Format
from ..documents.secret_fields import OneSecret
from ..pipelines.expressions import secrets_in
from ..webhooks.signatures import SENDERS, Sender


def _address(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url := url.strip()):
        raise ValueError('write it like https://hooks.example.com, with no "?" and no credential')
    return url


class Webhooks(Format):
    github: OneSecret | None = Field(default=None, description="The secret with which GitHub signs its webhooks")
    gitea: OneSecret | None = Field(default=None, description="The secret with which Gitea or Forgejo signs them")
    linear: OneSecret | None = Field(default=None, description="The signing secret of Linear's webhook")
    port: int = Field(default=8737, ge=1024, le=65535, description="The loopback port that takes only webhooks")
    url: Annotated[str, AfterValidator(_address)] | None = Field(
        default=None, description="The address of your tunnel to that port, which `laneherd webhooks` shows"
    )

    @property
    def secrets(self) -> dict[Sender, str]:
        """The name of each sender's secret. With none, webhooks are off."""
        return {sender: name for sender in SENDERS for name in secrets_in(getattr(self, sender))}
