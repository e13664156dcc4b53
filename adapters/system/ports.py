"""Whether something listens on a port of this machine."""

import asyncio
import errno
import socket
from contextlib import closing, suppress

_PATIENCE = 5


def is_taken(port: int) -> bool:
    """By binding, so that whatever listens there is not disturbed."""
    for family, address in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET, "0.0.0.0"), (socket.AF_INET6, "::1")):
        try:
            with socket.socket(family) as probe:
                # A connection that is still closing takes no port.
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind((address, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return True
    return False


async def answers_http(port: int) -> bool:
    """A sandbox's gateway takes connections before the server behind it does, so only an answer counts."""
    with suppress(OSError):
        async with asyncio.timeout(_PATIENCE):
            reader, writer = await asyncio.open_connection("localhost", port)
            with closing(writer):
                writer.write(f"OPTIONS / HTTP/1.1\r\nHost: localhost:{port}\r\nConnection: close\r\n\r\n".encode())
                return await reader.read(2**16) != b""
    return False


def unused_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
