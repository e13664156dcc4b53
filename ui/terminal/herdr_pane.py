"""What the herdr plugin's pane runs: `laneherd plans`, in the directory of the pane that it was opened beside."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def main() -> int:
    context = json.loads(os.environ.get("HERDR_PLUGIN_CONTEXT_JSON") or "{}")
    places = (context.get(key) for key in ("focused_pane_cwd", "workspace_cwd"))
    # Outside a repository, `plans` shows every project.
    directory = next((place for place in places if place and Path(place).is_dir()), "/")
    code = subprocess.run([sys.executable, "-P", "-m", "laneherd", "plans"], cwd=directory).returncode
    if code:
        # herdr closes the pane when this ends, and the message would go with it.
        with suppress(EOFError):
            input("Press Enter to close this pane.")
    return code


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        sys.exit(main())
