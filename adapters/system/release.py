"""Which laneherd this is."""

from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

_PACKAGE = Path(__file__).parents[2]


def release() -> str:
    """The version and a digest of the code, since installs from a clone share one version."""
    digest = sha256()
    for file in sorted(file for top in _PACKAGE.glob("*/__init__.py") for file in top.parent.rglob("*.py")):
        digest.update(file.read_bytes())
    return f"{version('laneherd')}+{digest.hexdigest()[:8]}"
