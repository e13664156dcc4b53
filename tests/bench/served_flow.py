"""A flow under Prefect's `serve()`, which notes when its code is reached."""

import time
from pathlib import Path

from prefect import flow


@flow
def note_the_time(file: str):
    Path(f"{file}.draft").write_text(str(time.time()))
    Path(f"{file}.draft").replace(file)


if __name__ == "__main__":
    note_the_time.serve("stock")
