"""What a long job gets of its caller's environment, and which secrets it must not show."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ...adapters.process.environment import credentials_in, for_children, for_git
from ...adapters.process.isolation import environment_in
from ...adapters.process.masking import UNMISTAKABLE, Mask
from ...core.errors import Refusal
from ...core.inbox.callers import Caller
from ...core.pipelines.expressions import secrets_in
from ...journal import runs
from ..services import Services
from ..steps.programs import Environment
from ..steps.sandbox import confinement_for

_NOBODY = "job"
"""A token that is good for nothing. Without any, the command line would act as the owner."""
_MASK = "LANEHERD_MASK_"


def job_environment(
    services: Services, project: str, caller: Caller, given: Mapping[str, str], command: Sequence[str], cwd: Path
) -> Environment:
    """A calling lane keeps the secrets that its `env` has given it, and its sandbox."""
    checkout, run = services.checkout(project), caller.name if caller.kind == "lane" else None
    config = checkout.config()
    names, templates = checkout.secrets(config), [config.lanes.env]
    if run:
        with services.journal.read() as tx:
            definition = runs.definition_of(tx, run)
            names += [*definition.secrets, *(name for agent in tx.agents.all(run=run) for name in agent.withheld)]
        templates += [step.env for step in definition.steps()]
    carriers = [name for env in templates for name, text in env.items() if run and secrets_in([text])]
    carriers += [name for name in given if name.startswith(_MASK)]
    secrets = {given[name] for name in carriers if name in given}
    secrets |= credentials_in(given, names) | credentials_in(checkout.env, names)
    _refuse_secrets_in(command, secrets)

    env = for_git(given) if run else for_children(given, names)
    if not (run and caller.worktree):
        confinement, env = None, environment_in(cwd, checkout.root, env, [name for each in templates for name in each])
    elif not (confinement := confinement_for(services, run, checkout, config, Path(caller.worktree))):
        raise Refusal("the sandbox no longer works, and this job would run outside it", "laneherd doctor")
    # With the agent's name, what the job sees of other jobs would count as seen by the agent.
    env.pop("LANEHERD_AGENT", None)
    token = services.token_for(run, caller.worktree) if run else _NOBODY
    env |= {"LANEHERD_HOME": str(services.home.path), "LANEHERD_TOKEN": token}
    return Environment(env, frozenset(), frozenset(secrets), confinement)


def _refuse_secrets_in(command: Sequence[str], secrets: Iterable[str]) -> None:
    if Mask(secrets, UNMISTAKABLE).value(list(command)) != list(command):
        raise Refusal(
            "the command holds the value of a secret, which every process list would show",
            """pass it in a variable: KEY=… laneherd job start -- sh -c 'program "$KEY"'""",
        )
