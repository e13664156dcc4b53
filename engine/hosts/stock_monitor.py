"""Detects runs on stock workers that have lost their process."""

from ...journal import stock
from ..services import Services

LOOK_EVERY = 5
PATIENCE = 12
"""In looks and not in seconds, so that the time an engine was frozen counts against nobody."""


class StockMonitor:
    def __init__(self, services: Services) -> None:
        self._journal = services.journal
        self._seen: dict[tuple[str, int | None], int] = {}
        """How often each run has been seen with this epoch of its lease."""

    async def look(self) -> None:
        with self._journal.read() as tx:
            epochs = [(id, stock.lease_epoch(tx, id)) for id in stock.on_stock_workers(tx)]
        self._seen = {each: self._seen.get(each, 0) + 1 for each in epochs}
        for (id, epoch), looks in self._seen.items():
            if epoch is None or looks > PATIENCE:
                with self._journal.write() as tx:
                    if stock.lease_epoch(tx, id) == epoch:
                        stock.handle_no_worker(tx, id)
