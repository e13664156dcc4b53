"""One read of a source, from its secrets to its entries. It keeps no state."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..adapters.http.client import HttpClient
from ..adapters.http.faults import NoReply
from ..adapters.http.urls import origin
from ..adapters.process.environment import credentials_in, for_children
from ..adapters.process.masking import Mask
from ..adapters.project.checkout import Checkout
from ..core.config.model import Config
from ..core.errors import Refusal
from ..core.pipelines.expressions import BadExpression, render
from ..core.sources.field_functions import FieldFunctions
from ..core.sources.source_file import Filled
from ..core.sources.source_format import Http
from ..core.sources.source_news import as_text
from .command import output_of
from .faults import Unread
from .listing import Listing, Memory, first_request, headers_of, read_pages, source_url
from .mapping import Mapper, refuse_incomplete
from .service import Service, SourceReply, SourceRequest, parsed

COMMAND_SECONDS = 30
HTTP_SECONDS = 600


async def secrets_of(filled: Filled, look_up: Callable[[str], Awaitable[str | None]]) -> dict[str, str]:
    found = {name: (await look_up(name) or "").strip() for name in filled.secrets}
    if missing := [name for name, value in found.items() if not value]:
        name = missing[0]
        raise Unread(f"the secret {name} is not set: export it and run laneherd up, or run laneherd secret set {name}")
    return found


@dataclass
class Reading:
    filled: Filled
    checkout: Checkout
    secrets: Mapping[str, str] = field(repr=False)
    scratch: Path
    """Where a command's output lies meanwhile."""
    known: Memory = field(default_factory=Memory)
    raw: list[str] | None = None
    """Gets each reply, masked."""
    listing: Listing = field(default_factory=Listing)
    """After a failure, it has what was read up to there."""

    _mask: Mask = field(init=False, repr=False)

    async def read(self) -> Listing:
        source, self._mask = self.filled.source, Mask(self.secrets.values())
        try:
            await (self._http(source.http) if source.http else self._command(source.command or ()))
            refuse_incomplete(source, self.listing.entries)
        except Unread as fault:
            raise Unread(fault.reason, self._mask.text(fault.said), fault.wait) from None
        except BadExpression as error:
            raise Unread("the request cannot be made", self._mask.text(error.in_full)) from None
        except RecursionError:
            raise Unread("the reply is nested too deeply") from None
        # An entry that moves while the pages are read comes twice.
        latest = sorted(self.listing.entries, key=lambda entry: (as_text(entry["updated_at"]), as_text(entry)))
        chosen = {entry["id"]: entry for entry in latest}
        self.listing.entries = [chosen.pop(entry["id"]) for entry in self.listing.entries if entry["id"] in chosen]
        return self.listing

    async def _http(self, http: Http) -> None:
        first, headers = first_request(http, self._fill), headers_of(http, self._fill)
        credential = headers.get("authorization", "").rpartition(" ")[2]
        self._mask = Mask([*self.secrets.values(), credential])
        self.listing.origin = origin(first.url)
        seconds = self.filled.source.timeout or HTTP_SECONDS
        try:
            async with asyncio.timeout(seconds), HttpClient(first.url) as client:
                service = Service(client, http, headers, self._show)
                if http.check:
                    check = SourceRequest(source_url(self._fill(http.check), {}))
                    await Service(client, http, headers, lambda _: None).ask(check)
                await read_pages(service, first, self._mapper(), self.known, self.listing)
        except TimeoutError:
            raise Unread(f"timed out after {seconds:g} s") from None
        except NoReply as fault:
            raise Unread(str(fault)) from None

    async def _command(self, argv: tuple[str, ...]) -> None:
        source, checkout, config = self.filled.source, self.checkout, Config()
        with suppress(Refusal):
            config = checkout.config()
        # With a token that belongs to no run, it cannot pass for the owner.
        env = (
            for_children(checkout.env, checkout.secrets(config)) | self._fill(source.env) | {"LANEHERD_TOKEN": "source"}
        )
        mask = Mask([*self.secrets.values(), *credentials_in(checkout.env, checkout.secrets(config))], shortest=1)
        text = await output_of(argv, checkout.root, env, mask, source.timeout or COMMAND_SECONDS, self.scratch)
        self._show(text)
        mapper = self._mapper()
        items = mapper.items(SourceReply(parsed(text)))
        self.listing.refuse_too_many(len(items))
        self.listing.entries = await asyncio.to_thread(lambda: [mapper.entry(item) for item in items])

    def _fill(self, value: Any) -> Any:
        inputs = render(self.filled.source.given, {}, self.secrets.__getitem__)
        return render(value, {"inputs": inputs}, self.secrets.__getitem__, FieldFunctions())

    def _mapper(self) -> Mapper:
        source = self.filled.source
        inputs = {name: value for name, value in source.given.items() if name not in self.filled.private}
        return Mapper(source, inputs, self._mask)

    def _show(self, reply: str) -> None:
        if self.raw is not None:
            self.raw.append(self._mask.text(reply))
