"""The one style sheet and the one script that every page carries, and the policy that allows nothing else.

A feature adds a file to `styles/` or `scripts/`. A script sees the names that `live.js` declares, and keeps its own.
"""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path


def _sources(pattern: str, *first: str) -> list[str]:
    paths = {path.stem: path for path in sorted(Path(__file__).parent.glob(pattern))}
    return [paths[name].read_text("utf-8") for name in dict.fromkeys([*first, *paths])]


def _hashed(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


STYLE = "".join(_sources("styles/*.css", "tokens", "base", "components", "text"))
_SHARED, *_FEATURES = _sources("scripts/*.js", "live")
SCRIPT = _SHARED + "".join(f"{{\n{source}}}\n" for source in _FEATURES)
POLICY = (
    f"default-src 'none'; style-src {_hashed(STYLE)}; script-src {_hashed(SCRIPT)}; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'"
)
