"""What a long job gets of its caller's environment, and which secrets it must not show."""

from collections.abc import Iterable, Mapping, Sequence

from ..adapters.environment import for_children, for_git
from ..core.errors import Refusal
from ..core.expressions import secrets_in
from ..journal import runs
from .programs import Environment
from .services import Services

_NOBODY = "job"
"""A token that is good for nothing. Without any, the command line would act as the owner."""
_MASK = "LANEHERD_MASK_"
_SHORTEST_SECRET = 6
"""Shorter values turn up inside other text by chance."""
_NO_SECRETS = {"PWD", "OLDPWD", "LANEHERD_COORDINATOR"}
_PREFECT_CREDENTIALS = ("PREFECT_API_KEY", "PREFECT_API_AUTH_STRING")


def job_environment(
    services: Services, project: str, run: str | None, given: Mapping[str, str], command: Sequence[str]
) -> Environment:
    """`run` is that of a calling lane, which keeps the secrets that its `env` has given it."""
    checkout = services.checkout(project)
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
    secrets |= _withheld_values(given, names) | _withheld_values(checkout.env, names)
    _refuse_secrets_in(command, secrets)

    env = for_git(given) if run else for_children(given, names)
    # With the agent's name, what the job sees of other jobs would count as seen by the agent.
    env.pop("LANEHERD_AGENT", None)
    env |= {"LANEHERD_HOME": str(services.home.path), "LANEHERD_TOKEN": services.token_for(run) if run else _NOBODY}
    # A mask is a variable, so there is none for a secret that the job does not have anyway.
    masks = {f"{_MASK}JOB_{n}": secret for n, secret in enumerate(secrets) if _occurs(secret, env.values())}
    return Environment(env | masks, frozenset(masks))


def _withheld_values(env: Mapping[str, str], secrets: Iterable[str]) -> set[str]:
    names = for_git(env).keys() - for_children(env, secrets).keys() - _NO_SECRETS
    return {env[name] for name in (*names, *_PREFECT_CREDENTIALS) if env.get(name)}


def _occurs(secret: str, texts: Iterable[str]) -> bool:
    return any(secret == text or (len(secret) >= _SHORTEST_SECRET and secret in text) for text in texts)


def _refuse_secrets_in(command: Sequence[str], secrets: Iterable[str]) -> None:
    if any(len(secret) >= _SHORTEST_SECRET and _occurs(secret, command) for secret in secrets):
        raise Refusal(
            "the command holds the value of a secret, which every process list would show",
            """pass it in a variable: KEY=… laneherd job start -- sh -c 'program "$KEY"'""",
        )
