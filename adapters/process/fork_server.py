"""Forks each child's supervisor from one small process, since starting Python each time would be slow."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress

from . import supervisor


class ForkServer:
    """Its process starts on first use, ends with ours, and is replaced if it dies."""

    def __init__(self) -> None:
        self._channel: socket.socket | None = None
        self._turn = threading.Lock()

    def supervise(self, orders: bytes, lock: int) -> None:
        """Return once a supervisor has the orders. It holds the lock until then, even if we are killed."""
        with self._turn:
            if self._channel:
                if _hand_over(self._channel, orders, lock):
                    return
                self._channel.close()
                self._channel = None
            self._channel = _open()
            if not _hand_over(self._channel, orders, lock):
                raise ChildProcessError("no supervisor could be started")


def _open() -> socket.socket:
    ours, its = socket.socketpair()
    with its:
        subprocess.run(
            [sys.executable, "-I", "-S", supervisor.__file__, str(its.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            pass_fds=[its.fileno()],
            start_new_session=True,
            check=True,
        )
    return ours


def _hand_over(channel: socket.socket, orders: bytes, lock: int) -> bool:
    """If not, the program has not run and never will: a supervisor confirms before it starts anything."""
    (its_orders, our_orders), (our_receipt, its_receipt) = os.pipe(), os.pipe()
    with suppress(ConnectionError), os.fdopen(our_receipt, "rb", 0) as receipt:
        with os.fdopen(our_orders, "wb") as pipe:
            try:
                socket.send_fds(channel, [b"!"], [its_orders, its_receipt, lock])
            finally:
                os.close(its_orders)
                os.close(its_receipt)
            pipe.write(orders)
        return bool(receipt.read(1))
    return False
