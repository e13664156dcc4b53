"""The repository's own pull request template."""

from ..git.runner import Git

_FOLDERS = (".forgejo/", ".gitea/", ".github/", "", "docs/")
_NAMES = ("pull_request_template.md", "pull_request_template.txt", "pull_request_template")


async def pull_request_template(git: Git, base: str) -> str:
    """From the base branch, as the forges do, and in any case of letters. Empty if there is none."""
    listed = await git.names("ls-tree", "-z", "--name-only", base, *(folder or "." for folder in _FOLDERS))
    paths = {path.lower(): path for path in listed}
    for wanted in (folder + name for folder in _FOLDERS for name in _NAMES):
        if wanted in paths and (content := await git.file(base, paths[wanted])):
            return content.decode("utf-8-sig", "replace")
    return ""
