"""The variables and the sandbox of a lane, for what `doctor` tries without one."""

from dataclasses import dataclass
from pathlib import Path

from ...adapters.process.environment import credentials_in, for_children
from ...adapters.project.checkout import Checkout
from ...adapters.sandbox.confinement import Confinement
from ...adapters.sandbox.probe import Unavailable, working_sandbox
from ...adapters.system.home import Home
from ...core.config.model import Config
from ...core.pipelines.expressions import render_text, secrets_in


@dataclass(frozen=True)
class LaneSetting:
    inherited: dict[str, str]
    own: dict[str, str]
    """Those of `lanes.env`."""
    masked: list[str]
    confinement: Confinement | None


def missing_secret(checkout: Checkout, config: Config) -> str | None:
    """The first that `lanes.env` needs."""
    return next((name for name in secrets_in(config.lanes.env) if not checkout.env.get(name)), None)


def lane_setting(checkout: Checkout, config: Config, worktree: Path) -> LaneSetting:
    """For a config with no `missing_secret`."""
    secrets = {name: checkout.env[name] for name in secrets_in(config.lanes.env)}
    masked = [*secrets.values(), *credentials_in(checkout.env, checkout.secrets(config))]
    own = {name: render_text(text, {}, secrets.__getitem__) for name, text in config.lanes.env.items()}
    env = for_children(checkout.env, checkout.secrets(config))
    if not config.sandbox.enabled or isinstance(sandbox := working_sandbox(checkout.env), Unavailable):
        return LaneSetting(env, own, masked, None)
    home, project = Home.of(checkout.env), checkout.stored_id() or "doctor"
    confinement = Confinement(sandbox, config.sandbox, worktree, checkout.root, checkout.env, home, project, own)
    return LaneSetting(confinement.inheritable(env), own, masked, confinement)
