"""Submodules of a worktree. Each has a repository of its own there, which goes when the worktree goes."""

from .git import Git


async def populate(worktree: Git, checkout: Git) -> None:
    """Clone from the owner's copy where there is one: it needs no network, and has what was never pushed."""
    for name, path in (await _declared(worktree)).items():
        own = checkout.cwd / path
        if (own / ".git").exists() and not (worktree.cwd / path / ".git").exists():
            await worktree.run("submodule", "init", "--", path)
            local = ("-c", "protocol.file.allow=always", "-c", f"submodule.{name}.url={own}")
            await worktree.run(*local, "submodule", "update", "--", path, ok=None)
            if (worktree.cwd / path / ".git").exists():
                url = await worktree.text("config", f"submodule.{name}.url")
                await worktree.at(worktree.cwd / path).run("remote", "set-url", "origin", url)
        await worktree.run("submodule", "update", "--init", "--", path)
        if (worktree.cwd / path / ".git").exists():
            await populate(worktree.at(worktree.cwd / path), checkout.at(own))


async def with_own_work(worktree: Git, checkout: Git) -> list[str]:
    """The submodules that hold commits or a stash which exist nowhere else."""
    found: list[str] = []
    for path in (await _declared(worktree)).values():
        inner, own = worktree.at(worktree.cwd / path), checkout.at(checkout.cwd / path)
        if not (inner.cwd / ".git").exists():
            continue
        # The reflog has what was committed on a detached head and then left behind.
        for commit in (await inner.text("rev-list", "--all", "--reflog", "--not", "--remotes")).split():
            if not ((own.cwd / ".git").exists() and await own.resolve(f"{commit}^{{commit}}")):
                found.append(path)
                break
        found += [f"{path}/{deeper}" for deeper in await with_own_work(inner, own)]
    return found


async def _declared(worktree: Git) -> dict[str, str]:
    """Paths by name, less what .gitmodules still lists although it was removed."""
    if not (worktree.cwd / ".gitmodules").is_file():
        return {}
    entries = await worktree.names("config", "-z", "-f", ".gitmodules", "--get-regexp", r"\.path$", ok=(0, 1))
    linked = {e.split("\t", 1)[1] for e in await worktree.names("ls-files", "-z", "--stage") if e.startswith("160000")}
    pairs = (entry.split("\n", 1) for entry in entries)
    return {key.removeprefix("submodule.").removesuffix(".path"): path for key, path in pairs if path in linked}
