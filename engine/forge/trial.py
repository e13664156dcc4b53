"""Finds the project's repository on its forge, and tries the token there. `start` and `doctor` both do that."""

from collections.abc import Awaitable, Callable

from ...adapters.forges.hosted import ForgeConnection
from ...adapters.forges.selection import repository_of
from ...adapters.git.runner import Git
from ...adapters.http.api import Declined, Unreachable
from ...adapters.project.checkout import Checkout
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.forge.protection import METHODS, method_for
from ...core.forge.pulls import ForgeRepository, Site

Connect = Callable[[Site], Awaitable[ForgeConnection]]

MAX_ANCESTORS = 5


async def tried_site(connect: Connect, checkout: Checkout, found: Site, base: str, used: Site | None) -> Site:
    """`used` is where the project's boards have published so far."""
    config = checkout.config()
    site = await with_upstream(connect, checkout.git, found, config.forge.repo)
    connection = await connect(site)
    if site.fork and not config.forge.repo and not (used and used.place == site.place):
        was_used = used is not None and used.repo.lower() in (found.repo.lower(), site.fork.lower())
        await require_clear_choice(connection, checkout.git, site, base, was_used)
    await _try_out(connection, site, config, base)
    return site


async def with_upstream(connect: Connect, git: Git, found: Site, configured: str | None) -> Site:
    """`found` is what origin's address and the config say. Only the forge knows whether origin is a fork.

    Its upstream is the ancestor that `forge.repo` or else the git remote `upstream` names, and without one its parent.
    """
    name = await repository_of(git, "origin")
    if name is None or (configured or "").lower() == name.lower():
        return found

    async def read(repo: str) -> ForgeRepository:
        return await (await connect(found.model_copy(update={"repo": repo}))).host.repository()

    try:
        line = [await read(name)]
    except (Declined, Unreachable):
        # `forge.repo` also may correct a name that origin's address has wrong. It then takes pushes.
        if configured and (await read(configured)).may_push:
            return found
        raise
    wanted = (configured or await repository_of(git, "upstream") or line[0].parent or "").lower()
    while (parent := line[-1].parent) and line[-1].name.lower() != wanted and len(line) <= MAX_ANCESTORS:
        try:
            line.append(await read(parent))
        except (Declined, Unreachable) as fault:
            way_out = f"to merge into the fork, set forge.repo to {name}"
            raise Unreachable(
                f"origin is forked from {parent}, which cannot be read ({fault.cause}); {way_out}"
            ) from None
    own, *ancestors = line
    named = [each for each in ancestors if each.name.lower() == wanted]
    if upstream := next(iter(named if configured else named or ancestors), None):
        return found.model_copy(update={"repo": upstream.name, "fork": own.name, "is_guest": not upstream.may_push})
    return found


async def require_clear_choice(connection: ForgeConnection, git: Git, site: Site, base: str, was_used: bool) -> None:
    """Where the config does not name the project. A fork with a life of its own may be no way into its upstream."""
    if was_used:
        sign = "earlier boards were merged into the fork"
    elif (theirs := await connection.remote.find_base(base)) is None:
        sign = f"that has no branch {base}"
    elif (own := await connection.remote.fetch(base)) and not await git.is_ancestor(own, theirs):
        sign = f"the fork's {base} has commits of its own"
    else:
        return
    raise Refusal(
        f"origin is a fork of {site.repo}, and {sign}, so it is unclear where pull requests should open",
        f"in .laneherd/config.yaml set `forge: {{repo: {site.fork}}}` to merge into your fork,"
        f" or `forge: {{repo: {site.repo}}}` to contribute upstream",
    )


async def _try_out(connection: ForgeConnection, site: Site, config: Config, base: str) -> None:
    """Raises for what would otherwise stop the first push, read or merge. It changes nothing on the forge."""
    host = connection.host
    repository = await host.repository()
    if repository.is_archived:
        own = f"set forge.repo to {site.fork}" if site.fork else "unarchive it"
        raise Refusal(f"{site.repo} is archived, and takes no pull requests", f"{own}, or set forge.kind to local")
    if not (repository.may_push or site.fork):
        raise Refusal(
            f"the token is {(await host.read({}, [])).account}'s, who may not write to {site.repo}",
            "use a token that can push there, or fork the repository and make your fork origin",
        )
    if lacking := await host.lacking_rights(base):
        fix = "give it the scopes write:repository, write:issue and read:user"
        if site.kind == "github":
            fix = "use gh auth login or a classic token with the scope repo, unless yours can be given those rights"
        raise Refusal(f"on {site.repo} the token may not {', nor '.join(lacking)}", fix)
    await host.read({}, [base])
    if fault := await connection.remote.push_fault():
        raise Refusal(
            f"a dry run of a push to {site.url}/{site.origin} {fault}",
            "give the token write access, or use an SSH key that needs no passphrase",
        )
    if not site.is_guest:
        _require_method(config, await host.forbidden_methods(base), f"{base} of {site.repo}")


def _require_method(config: Config, forbidden: tuple[str, ...], branch: str) -> None:
    if (method := method_for(config.merge.method, forbidden)) not in forbidden:
        return
    if allowed := [each for each in METHODS if each not in forbidden]:
        raise Refusal(f"{branch} does not allow merge.method: {method}", f"leave it out, or set it to {allowed[0]}")
    if config.merge.by != "person":
        raise Refusal(
            f"{branch} allows neither squash nor merge nor rebase", "allow one of them there, or set merge.by to person"
        )
