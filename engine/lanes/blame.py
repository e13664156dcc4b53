"""Decides whose a failed check is, before it becomes a prompt. An agent repairs only what it broke."""

from collections.abc import Sequence
from dataclasses import replace

from ...adapters.project.manifests import files_in
from ...adapters.system.ports import unused_port
from ...core.checks.blame import fails_alike, symptoms_of
from ...core.checks.proof import has_nothing_to_run, is_empty_project
from ...core.checks.result import Check, describe_red
from ...core.pipelines.outcomes import Waiting
from ...core.text import listed
from ...journal.boards import rows_of
from ..steps.lane import Lane
from ..steps.obstacles import park_behind, was_answered
from .acceptance import stages_for
from .commands import run_in_a_checkout
from .footing import base_with
from .machine_faults import REPAIR, require_a_sound_machine


async def not_its_own(lane: Lane, red: Sequence[Check], base: str, head: str) -> str:
    """What a prompt has to say of failures that `base` has too. It parks the lane if the work adds none to them."""
    require_a_sound_machine(lane, red)
    if await answers_for_all(lane, base):
        return ""
    on_base = {check.name: check for check in await _run_on_base(lane, red, base, head) if not check.green}
    require_a_sound_machine(lane, [*on_base.values()])
    on_base = {name: check for name, check in on_base.items() if not has_nothing_to_run(check, is_empty=False)}
    alike = [own for own in red if own.name in on_base and fails_alike(own, on_base[own.name])]
    if len(alike) == len(red):
        names = ", ".join(check.name for check in alike)
        raise behind_a_red_base(lane, names, describe_red([on_base[check.name] for check in alike]))
    tests = [test for check in on_base.values() if check.diagnosis for test in check.diagnosis.tests]
    if shared := [*(f"the {check.name} command" for check in alike), *tests]:
        below = base_with(lane, lane.layers)
        return f"\n\nThese fail on {below} without your change too, so leave them:\n{listed(shared)}"
    return ""


async def answers_for_all(lane: Lane, base: str) -> bool:
    """Whether it is this work's job to make green what `base` has left red."""
    return is_to_mend_the_base(lane) or is_empty_project(await files_in(lane.checkout.git, base))


def is_to_mend_the_base(lane: Lane) -> bool:
    """Under `--red-base` that is the board's first work under way, so that no two agents mend the same."""
    if was_answered(lane, REPAIR):
        return True
    if not lane.board.red_base:
        return False
    with lane.read() as tx:
        started = [work.id for work in rows_of(tx, lane.board.id) if work.state == "started"]
    return started[:1] == [lane.run.work]


def behind_a_red_base(lane: Lane, what: str, details: str) -> Waiting:
    base = base_with(lane, lane.layers)
    if lane.layers:
        text = (
            f"{what} fails on {base} already, so the work on top of that is not sent for repair.\n"
            f"{details}\nIt goes on by itself once that has changed, as after a rejection or a repair in the queue."
        )
        return park_behind(lane, f"{base}/{what}", text, [REPAIR])
    text = (
        f"{what} fails on {base} itself, without any lane's change, so no agent is sent to repair it.\n{details}\n"
        f"Mend it on {base} or on this machine, and the work goes on by itself."
    )
    if lane.board.red_base:
        text = f"{what} is still red on {base}. The board's first work is to mend it, and the rest waits.\n{details}"
    return park_behind(lane, f"{base}/{what}", text, [REPAIR])


async def _run_on_base(lane: Lane, red: Sequence[Check], base: str, head: str) -> tuple[Check, ...]:
    """Even one that has passed before: a service may have gone down since."""
    if (stages := (await stages_for(lane, base, base, head)).to_blame(red)) is None:
        return ()
    # The lane's own port has the lane's code behind it.
    port = lane.remember("the base's port", lambda _: unused_port())
    env = {**lane.setting.env, "LANEHERD_PORT": (str(port), dict[str, object])}
    lane = replace(lane, setting=replace(lane.setting, env=env))
    lane.doing("waiting", f"a failed check is being tried on {lane.board.base}")
    return await run_in_a_checkout(lane, base, stages, base, symptoms_of(red), port)
