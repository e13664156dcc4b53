"""What `init` and `config` find out about a repository and this machine. It changes nothing."""

import asyncio
from dataclasses import dataclass, field

from ...adapters.agents import missing_program
from ...adapters.forges.selection import find_site
from ...adapters.process.masking import Mask
from ...adapters.project.checkout import Checkout
from ...core.agents.profile import BUILT_IN, Profile
from ...core.checks.packages import Package, Tree
from ...core.config.model import Config
from ...core.config.values import ConfigValue, config_values
from ...core.errors import Refusal

FORGE_SECONDS = 10


@dataclass
class Detected:
    base_branch: str | None = None
    forge: dict[str, str] = field(default_factory=dict[str, str])
    """`kind`, and of a hosted one `url` and `repo`. Empty if it could not be told."""
    notes: list[str] = field(default_factory=list[str])


async def detect(checkout: Checkout, config: Config, with_forge: bool = True) -> Detected:
    found = Detected()
    try:
        found.base_branch = await checkout.base_branch(config)
        if not (config.base_branch or await checkout.usual_base()):
            found.notes.append(
                f"The base is whichever branch is checked out, now {found.base_branch}. Set base_branch to your trunk."
            )
    except Refusal as refusal:
        found.notes.append(f"Lanes cannot start yet: {refusal.cause}; {refusal.next}.")
    if not with_forge:
        return found
    try:
        site = await asyncio.wait_for(find_site(checkout.git, config.forge), FORGE_SECONDS)
        found.forge = {"kind": site.kind, "url": site.url, "repo": site.repo} if site else {"kind": "local"}
    except Refusal as refusal:
        found.notes.append(f"The forge is unknown: {refusal.cause}; {refusal.next}.")
    except TimeoutError:
        found.notes.append(f"The forge is unknown: origin's host gave no answer in {FORGE_SECONDS} s; set forge.kind.")
    return found


def installed_agents(checkout: Checkout) -> list[str]:
    return [kind for kind in BUILT_IN if not missing_program(Profile(kind=kind), checkout.env, checkout.root)]


async def packages_in(checkout: Checkout, config: Config) -> list[Package]:
    files = await own_files(checkout)
    return Tree(files.__contains__, checkout.skim, config.check.packages.exclude, files).packages


async def own_files(checkout: Checkout) -> set[str]:
    files = await checkout.git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    # What is installed may be neither committed nor ignored.
    return {name for name in files if not {".venv", "venv", "node_modules"}.intersection(name.split("/"))}


async def effective_values(
    checkout: Checkout, in_project: bool, with_forge: bool
) -> tuple[list[ConfigValue], list[str]]:
    """Every value of the config, and notes on what could not be detected."""
    layers = checkout.layers() if in_project else checkout.users_layers()
    config = layers.read()
    found = await detect(checkout, config, with_forge) if in_project else Detected()
    mask = Mask(checkout.env[name] for name in checkout.secrets(config) if name in checkout.env)
    detected = {f"forge.{key}": value for key, value in found.forge.items()}
    if found.base_branch:
        detected["base_branch"] = found.base_branch
    return config_values(layers, detected, mask.value), found.notes
