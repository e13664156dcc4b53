import re
import sys
from pathlib import Path

import pytest

from laneherd.engine.steps.catalog import known_steps

pytestmark = pytest.mark.anyio

MANUAL = Path(__file__).parents[3] / "docs/pipelines.md"
SLOW = """
import asyncio

async def slow(args: Count, context: Context) -> None:
    with (context.directory / "log").open("a") as log:
        log.write("called\\n")
    await asyncio.sleep(100)

async def blocks(args: Count, context: Context) -> None:
    import time
    (context.directory / "log").write_text("called\\n")
    for _ in range(1000):
        if (context.directory / "go").exists():
            raise SystemExit("released")
        time.sleep(0.02)

class Told(BaseModel):
    words: list[str]

def tell(args: Count, context: Context) -> Told:
    return Told(words=["key " + context.env["KEY"]])
"""


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    """The manual's example, as pip would install it."""
    [example] = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    record = tmp_path / "site/acme_steps-1.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Name: acme-steps\nVersion: 1\n")
    names = {"acme.count": "count", "acme.slow": "slow", "acme.tell": "tell", "acme.broken": "missing", "wait": "slow"}
    names["acme.blocks"] = "blocks"
    (record / "entry_points.txt").write_text(
        "[laneherd.steps]\n" + "".join(f"{n} = acme_steps:{f}\n" for n, f in names.items())
    )
    (record.parent / "acme_steps.py").write_text(example + SLOW)
    monkeypatch.syspath_prepend(record.parent)
    known_steps.cache_clear()
    yield
    known_steps.cache_clear()
    del sys.modules["acme_steps"]


async def test_another_package_s_step_is_checked_and_run_like_a_built_in(herd, project):
    await herd.launch(
        """
        outputs: {lines: "${{ steps.a.lines }}", why: "${{ steps.b.error.message }}"}
        steps:
          - {id: a, uses: acme.count, with: {file: README.md}}
          - {id: b, uses: acme.count, with: {file: gone}, on_error: continue}
          - {uses: wait, with: {for: 0s}}
        """
    )
    assert herd.job.outputs == {"lines": 1, "why": "There is no file gone."}


async def test_one_that_a_crash_cut_off_is_not_called_again_unasked(herd, project):
    await herd.launch("steps:\n- uses: acme.slow", until=project.log)
    await herd.crash()
    await herd.run()
    assert ([request.kind for request in herd.inbox], project.log()) == (["failure"], ["called"])


async def test_an_async_one_that_blocks_or_exits_leaves_the_engine_s_loop_turning(herd, project):
    step = "{id: a, uses: acme.blocks, on_error: continue}"
    await herd.launch("outputs: {why: '${{ steps.a.error.message }}'}\nsteps: [" + step + "]", until=project.log)
    (project.root / "go").touch()
    await herd.run()
    assert herd.job.outputs == {"why": "SystemExit: released"}


async def test_a_secret_in_what_it_yields_is_masked(herd):
    herd.secrets["KEY"] = "hush-hush"
    step = "{id: a, uses: acme.tell, env: {KEY: '${{ secrets.KEY }}'}}"
    await herd.launch("outputs: {words: '${{ steps.a.words }}'}\nsteps: [" + step + "]")
    assert herd.job.outputs == {"words": ["key ***"]}
