"""Which variables git and children get."""

from collections.abc import Iterable, Mapping

# These tie git to one repository. A hook or an alias that calls laneherd has them set.
_REPOSITORY = {
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
}
_FORGE_TOKENS = {
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITEA_TOKEN",
    "FORGEJO_TOKEN",
}
JOURNAL_URL = "LANEHERD_JOURNAL_URL"
# These describe the caller, and a child is someone else in another directory.
_CALLER = {"LANEHERD_COORDINATOR", "LANEHERD_TOKEN", "PWD", "OLDPWD"}


def for_git(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in _REPOSITORY and not name.startswith("PREFECT_")}


def for_children(env: Mapping[str, str], secrets: Iterable[str]) -> dict[str, str]:
    withheld = _FORGE_TOKENS | _CALLER | {JOURNAL_URL, *secrets}
    return {name: value for name, value in for_git(env).items() if name not in withheld}
