"""The `laneherd` program. A hook runs before every shell command of a chat, so it goes round the command line."""

import atexit
import gc
import os
import sys
import time


def main() -> None:
    # Else Python ends with a walk through all that was imported, which is a tenth of a short command.
    atexit.register(gc.freeze)
    arguments = sys.argv[1:]
    if len(arguments) == 2 and arguments[0] == "hook" and not os.isatty(0):
        from .ui.hooks import HOOKS, run_hook

        if arguments[1] in HOOKS:
            run_hook(arguments[1])
            return
    began = time.time()
    # Importing leaves little garbage, and looking for it at the usual pace is another tenth.
    gc.set_threshold(50_000)
    from .ui.cli import app

    try:
        app.main()
    except SystemExit as end:
        if not end.code and "CLAUDE_CODE_SESSION_ID" in os.environ:
            from .ui.hooks.chat import register_after

            register_after(arguments, began)
        raise


if __name__ == "__main__":
    main()
