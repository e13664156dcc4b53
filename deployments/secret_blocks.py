"""Secrets as Prefect's Secret blocks: `slack-url` for the name `SLACK_URL`."""

import json

from prefect.blocks.system import Secret


def block_name(name: str) -> str:
    return name.lower().replace("_", "-")


async def stored_secret(name: str) -> str | None:
    try:
        # The block's own `get` reads text as JSON, and would turn 1e5 into 100000.0.
        value: object = (await Secret[str].aload(block_name(name))).value.get_secret_value()
    except ValueError:
        return None
    return value if type(value) is str else json.dumps(value)


async def store_secret(name: str, value: str) -> None:
    await Secret[str].model_validate({"value": value}).asave(block_name(name), overwrite=True)
