"""A loopback port that takes POST requests from strangers, one to a connection.

It is not uvicorn, which bounds neither the time for a request's headers nor the connections that wait for them.
"""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus

import h11

from ..system.home import LOOPBACK

MAX_BODY = 5_000_000
MAX_CONNECTIONS = 32
PATIENCE = 10.0
"""For a whole request. GitHub itself gives up after so long."""
_CHUNK = 8192


@dataclass(frozen=True)
class Posted:
    headers: Mapping[str, str]
    """Their names are in lower case."""
    body: bytes


class Receiver:
    def __init__(
        self, port: int, take: Callable[[Posted], Awaitable[HTTPStatus]], turned_away: Callable[[HTTPStatus], None]
    ) -> None:
        """Takes the port at once, or raises. `turned_away` hears of the requests that never reach `take`."""
        self._socket = socket.create_server((LOOPBACK, port))
        self._take, self._turned_away = take, turned_away
        self._server: asyncio.Server | None = None
        self._exchanges: dict[asyncio.Task[None], None] = {}
        """The oldest comes first."""

    async def open(self) -> None:
        self._server = await asyncio.start_server(self._accept, sock=self._socket)

    def close(self) -> None:
        if self._server:
            self._server.close()
        for exchange in self._exchanges:
            exchange.cancel()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # The oldest gives way, or a few idle connections would keep every delivery out.
        if len(self._exchanges) >= MAX_CONNECTIONS:
            del self._exchanges[oldest := next(iter(self._exchanges))]
            oldest.cancel()

        async def serve() -> None:
            with suppress(OSError):
                await self._exchange(reader, writer)

        def end(exchange: asyncio.Task[None]) -> None:
            self._exchanges.pop(exchange, None)
            writer.close()

        self._exchanges[exchange := asyncio.create_task(serve())] = None
        exchange.add_done_callback(end)

    async def _exchange(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            async with asyncio.timeout(PATIENCE):
                found = await _read(reader, writer)
        except TimeoutError:
            found = HTTPStatus.REQUEST_TIMEOUT
        except h11.RemoteProtocolError:
            found = HTTPStatus.BAD_REQUEST
        if found is None:
            return
        if isinstance(found, HTTPStatus):
            self._turned_away(found)
        status = found if isinstance(found, HTTPStatus) else await self._take(found)
        writer.write(f"HTTP/1.1 {status:d} {status.phrase}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode())
        # Closing with something unread would reset the connection, and the sender might never see the status.
        writer.write_eof()
        async with asyncio.timeout(PATIENCE):
            while await reader.read(_CHUNK):
                pass


async def _read(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Posted | HTTPStatus | None:
    """None for a connection that ends without a request, as a proxy's health check does."""
    parser, headers, body = h11.Connection(h11.SERVER), dict[str, str](), bytearray()
    while True:
        match parser.next_event():
            case h11.Request() as request:
                if request.method != b"POST":
                    return HTTPStatus.METHOD_NOT_ALLOWED
                headers = {name.decode(): value.decode("latin-1") for name, value in request.headers}
                if int(headers.get("content-length", 0)) > MAX_BODY:
                    return HTTPStatus.REQUEST_ENTITY_TOO_LARGE
                if parser.they_are_waiting_for_100_continue:
                    writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            case h11.Data() as part:
                body += part.data
                if len(body) > MAX_BODY:
                    return HTTPStatus.REQUEST_ENTITY_TOO_LARGE
            case h11.EndOfMessage():
                return Posted(headers, bytes(body))
            case h11.ConnectionClosed():
                return None
            case _:
                parser.receive_data(await reader.read(_CHUNK))
                # A read of what is buffered does not yield, and a body in tiny chunks is slow to parse.
                await asyncio.sleep(0)
