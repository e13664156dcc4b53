"""The real watchdog on a quick clock, and an engine that is only the real guard around a test's script."""

import os
import sys
from pathlib import Path

from laneherd.adapters.system.home import Home
from laneherd.core import restarts
from laneherd.deployments import daemon

MODULES = {"engine": "support.quick_daemons", "watchdog": "support.quick_daemons"}
HANG = 0.6


def watchdog():
    from laneherd.deployments import watchdog

    watchdog.TICK = 0.1
    watchdog.main()


def engine(home):
    import asyncio
    import faulthandler
    import json
    import signal
    from types import SimpleNamespace

    from laneherd.deployments import guard as module
    from laneherd.deployments.link import Link

    faulthandler.register(signal.SIGUSR1)
    module.PULSE, module._REPLACE_EVERY = 0.05, 0
    guard = module.Guard(home, home.endpoints(), Link.inherited())
    services = SimpleNamespace(environments={}, secrets_read=frozenset(), alarm_channels={})
    guard.restore(services)
    home.directory("door")
    with (starts := home.path.with_name("starts")).open("a") as file:
        print(json.dumps({"ends": guard.ends, "has": sorted(services.environments)}), file=file)
    names = {"guard": guard, "services": services, "start": len(starts.read_text().splitlines())}

    async def serve():
        guard.loops.add()
        exec(home.path.with_name("script.py").read_text(), names)
        guard.serving()
        Path(f"{starts}.serving").write_text(str(os.getpid()))
        await asyncio.sleep(0.1)
        names.get("later", list)()
        await asyncio.sleep(300)

    try:
        asyncio.run(serve())
    except Exception as error:
        guard.excuse(error)
        raise


if __name__ == "__main__":
    from laneherd.adapters.process.polling import poll_until

    daemon._MODULES |= MODULES
    restarts.HANG, restarts.AFTER_AN_OBSTACLE, restarts._LONGEST_PAUSE = HANG, 0, 0
    restarts.STALL = float(os.environ.get("STALL", restarts.STALL))
    here = Home.current()
    own = [daemon.Daemon(here, name) for name in MODULES]
    if not poll_until(lambda: os.getpid() in [each.pid() for each in own], 10, 0.01):
        sys.exit("it was not started as a daemon")
    engine(here) if own[0].pid() == os.getpid() else watchdog()
