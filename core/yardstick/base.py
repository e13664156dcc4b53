"""What is known of the commit that a change was made to."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from .scripts import MAKEFILES
from .suites import holds_tests

READ = (*MAKEFILES, "justfile", "package.json", "conftest.py")
_CODE = re.compile(r"\.(?:pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|rb|java|kt|cs|php|swift|exs?|c|cc|cpp)$")


@dataclass(frozen=True)
class Base:
    files: Collection[str]
    texts: Mapping[str, str]
    """Of the files with a name in `READ`, in the folders above a changed file."""
    commands: Sequence[str]
    """The project's checks, as the config has them."""

    def below(self, directory: str) -> Iterator[str]:
        return (path for path in self.files if path.startswith(f"{directory}/" if directory else ""))

    def has_tests(self, directory: str = "") -> bool:
        return any(holds_tests(path) or path.endswith(".rs") for path in self.below(directory))

    def has_code(self, directory: str) -> bool:
        return any(map(is_code, self.below(directory)))


def is_code(path: str) -> bool:
    return _CODE.search(path) is not None
