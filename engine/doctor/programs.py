"""Checks that each agent and its terminal can start."""

from collections.abc import AsyncIterator

from ...adapters.agents import fit_to_start, kind_of, missing_program
from ...adapters.process.environment import for_children
from ...adapters.process.trial_run import try_program
from ...adapters.project.checkout import Checkout
from ...core.agents.profile import BUILT_IN, Profile
from ...core.agents.stand_ins import stand_ins_of
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.setup.findings import NODE, TESTED, Finding, error, node_obstacle, ok, version_finding, warning
from ...core.text import one_line
from ..agents.billing import payer_of
from ..steps.launch import stand_in_for
from .handshake import handshake

_LIMIT = 30
_VERSION_FLAGS = {"tmux": "-V", "herdr": "--version"}


async def agents(checkout: Checkout, config: Config) -> AsyncIterator[Finding]:
    """A profile that no board would take by itself can only earn a warning."""
    env, settings = for_children(checkout.env, checkout.secrets(config)), config.agents
    in_use = {settings.default, settings.judge, *(each.profile for each in (*settings.routes, *config.check.routes))}
    for name in in_use & settings.profiles.keys():
        in_use |= {*stand_ins_of(settings, settings.profile(name), str(name))}
    terminals: set[str] = set()
    for name in sorted(settings.names, key=lambda name: name != settings.default):
        topic = f"agent {name}"
        try:
            profile = settings.profile(name)
            is_absent = missing_program(profile, env, checkout.root) == name
            if name not in in_use and _is_untouched(name, profile) and is_absent:
                continue
            fit_to_start(name, profile, checkout)
            for other in stand_ins_of(settings, profile, name):
                stand_in_for(config, name, profile, other)
        except Refusal as refusal:
            yield Finding.refused(topic, refusal, "error" if name in in_use else "warning")
            continue
        terminals.add(profile.terminal)
        if probe := kind_of(profile).probe:
            found = await handshake(checkout, config, topic, profile, probe)
            yield found if name in in_use or found.level == "ok" else found.model_copy(update={"level": "warning"})
            continue
        if profile.adapter not in TESTED:
            yield ok(topic, f"{profile.command[0]} is found" if profile.command else f"herdr starts {profile.kind}")
            continue
        argv = [*(profile.command or [profile.kind]), "--version"]
        tried = await try_program(argv, checkout.root, env, _LIMIT)
        if tried.fault:
            node = profile.kind in NODE and await try_program(["node", "--version"], checkout.root, env, _LIMIT)
            fault = node and node_obstacle(profile.kind, node.output)
            text, fix = fault or (f"{' '.join(argv)} {tried.fault}", "install it again")
            yield (error if name in in_use else warning)(topic, text, fix)
        else:
            yield version_finding(topic, profile.kind, tried.output)
            if payer := await payer_of(checkout, config, profile):
                text = f"what pays: {payer.text}"
                yield warning(topic, text, payer.advice) if payer.advice else ok(topic, text)
    for name in sorted(terminals & _VERSION_FLAGS.keys()):
        tried = await try_program([name, _VERSION_FLAGS[name]], checkout.root, env, _LIMIT)
        if tried.fault:
            yield error(name, f"{name} {tried.fault}", "install it again")
        else:
            yield ok(name, one_line(tried.output))
    if terminals == {"headless"}:
        yield ok("terminal", "the agents run headless, and need neither tmux nor herdr")


def _is_untouched(name: str, profile: Profile) -> bool:
    return name in BUILT_IN and profile.model_dump(exclude_defaults=True) == {"kind": name}
