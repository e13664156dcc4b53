"""Tells every chat channel that the engine does not come back. It needs no journal, which may be the very cause."""

import asyncio
import gc
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from ..adapters.http.chat import Chat, Message, Outlet, Undelivered, Webhook
from ..core.pipelines.expressions import render_text, secrets_in
from ..core.times import timestamp
from .link import Alarm, ChatAddress, Kept, Link

PAUSES = (2, 4, 8, 16, 30, 60)
"""Between the tries of one channel."""


async def sound(kept: Kept, alarm: Alarm) -> None:
    """A channel that several projects have gets one message."""
    outlets: dict[Outlet, str] = {}
    for project, addresses in kept["channels"].items():
        for address in addresses:
            try:
                outlet = await _outlet(address, kept["environments"].get(project, os.environ))
                outlets.setdefault(outlet, address["project"])
            except Exception as error:
                _note_failure(address["project"], error)
    await asyncio.gather(*(_send(outlet, name, alarm) for outlet, name in outlets.items()))


async def _outlet(address: ChatAddress, env: Mapping[str, str]) -> Outlet:
    secrets = {name: await _secret(name, env) for name in secrets_in([address["url"], address["secret"]])}
    url = render_text(address["url"], {}, secrets.__getitem__)
    return Webhook(url, render_text(key, {}, secrets.__getitem__)) if (key := address["secret"]) else Chat(url)


async def _secret(name: str, env: Mapping[str, str]) -> str:
    if not (value := env.get(name)):
        # Only now, since a broken Prefect may be why the engine cannot start.
        from .secret_blocks import stored_secret

        value = await stored_secret(name)
    if not value:
        raise Undelivered(f"the secret {name} is not set")
    return value.strip()


async def _send(outlet: Outlet, project: str, alarm: Alarm) -> None:
    fields = dict.fromkeys(["seq", "board", "lane", "run", "data", "request", "link"])
    fields |= {"project": project, "time": timestamp(time.time()), "kind": alarm["kind"]}
    message = Message(f"laneherd: {project}", alarm["text"], fields)
    for pause in (*PAUSES, None):
        try:
            return await outlet.send(message)
        except Exception as error:
            if pause is None or not isinstance(error, Undelivered) or error.final:
                return _note_failure(project, error)
            message = replace(message, taken=error.taken or message.taken)
            await asyncio.sleep(pause)
    return None


def _note_failure(project: str, error: Exception) -> None:
    # Any other error's message may hold the URL.
    why = error if isinstance(error, Undelivered) else f"sending met {type(error).__name__}"
    with suppress(OSError):
        print(f"A channel of {project} was not told: {why}", flush=True)


if __name__ == "__main__":
    gc.enable()
    told = Link.inherited().receive() or {}
    if "kept" in told and "alarm" in told:
        asyncio.run(sound(told["kept"], told["alarm"]))
