"""Claims on tickets. Each is a ref, which git lets only one create."""

from dataclasses import dataclass
from urllib.parse import quote, unquote
from uuid import uuid4

from ...core.text import one_line
from ..http.api import Unreachable
from .runner import Git, GitError


@dataclass(frozen=True)
class Claims:
    git: Git
    remote: str | None
    """None keeps them in the repository itself."""
    kind: str

    async def new(self, key: str, host: str) -> str:
        """A commit that no other claim has, and that tells a person whose it is."""
        tree = await self.git.text("mktree")
        return await self.git.commit_tree(tree, [], f"Claim {key} on {host}\n\n{uuid4().hex}\n")

    async def all(self) -> dict[str, str]:
        """By key."""
        return await self._matching(f"{self._prefix}*")

    async def of(self, key: str) -> str | None:
        return (await self._matching(self._ref(key))).get(key)

    async def take(self, key: str, claim: str) -> str:
        """The claim that stands, which is this one unless another came first."""
        output = await self._move(key, "", claim)
        if standing := claim if output is None else await self.of(key):
            return standing
        raise Unreachable(f"{key} cannot be claimed: {output}")

    async def drop(self, key: str, claim: str) -> None:
        """Another's claim stays."""
        if (output := await self._move(key, claim, "")) is not None and await self.of(key) == claim:
            raise Unreachable(f"the claim on {key} cannot be removed: {output}")

    async def _move(self, key: str, old: str, new: str) -> str | None:
        """What git says if it fails."""
        ref = self._ref(key)
        try:
            if self.remote:
                await self.git.run("push", "--no-verify", "--no-follow-tags", "--recurse-submodules=no",
                                   f"--force-with-lease={ref}:{old}", self.remote, f"{new}:{ref}")  # fmt: skip
            else:
                await self.git.run("update-ref", *([ref, new] if new else ["-d", ref]), old)
        except GitError as error:
            return one_line(error.output, 300)
        return None

    async def _matching(self, pattern: str) -> dict[str, str]:
        try:
            listing = await self.git.text("ls-remote", self.remote or ".", pattern)
        except GitError as error:
            raise Unreachable(f"the claims cannot be read: {one_line(error.output, 300)}") from None
        refs = (line.split("\t") for line in listing.splitlines())
        return {unquote(ref.removeprefix(self._prefix)): commit for commit, ref in refs}

    @property
    def _prefix(self) -> str:
        return f"refs/laneherd/claims/{self.kind}/"

    def _ref(self, key: str) -> str:
        return self._prefix + quote(key, safe="").replace(".", "%2E").replace("~", "%7E")
