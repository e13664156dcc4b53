"""Runs the module that its first argument names, with no garbage collection until that calls `memory.settle`.

Importing Prefect leaves little garbage, and looking for it is a quarter of the engine's or the server's start.
"""

import gc
import runpy
import sys

if __name__ == "__main__":
    gc.disable()
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
