"""Puts a program into a sandbox."""

import json
import os
import sys
from collections.abc import Mapping
from dataclasses import asdict, replace
from types import ModuleType

from ..process.children import Launch
from ..process.environment import credentials_in
from ..process.masking import Mask
from . import entry, gateway
from .protocol import Policy, Sandbox

_DEAF = ("/bin/sh", "-c", 'trap "" HUP INT QUIT TERM; exec "$@"', "laneherd")
"""The program gets these signals as a member of the group. Had they ended the sandbox, it could not tidy up."""


def sandboxed(sandbox: Sandbox, policy: Policy, launch: Launch, owners: Mapping[str, str]) -> Launch:
    """`owners` is the owner's environment, which may name a proxy."""
    env = {f"{entry.PACKED}{number}": f"{name}={value}" for number, (name, value) in enumerate(launch.env.items())}
    # Some builds of Python find their own library only by this.
    env |= {name: value for name, value in os.environ.items() if name.endswith("LD_LIBRARY_PATH")}
    argv = sandbox.command(policy)
    argv += [*_script(entry), str(launch.cwd), *map(str, policy.sockets), "--", *launch.argv]
    if policy.network:
        upstream = owners.get("https_proxy") or owners.get("HTTPS_PROXY", "")
        direct = owners.get("no_proxy") or owners.get("NO_PROXY", "")
        ways = {"upstream": upstream, "direct": direct, "has_own_loopback": sandbox.can_mount}
        env[gateway.ORDERS] = json.dumps(asdict(policy.network) | ways)
        argv = [*_script(gateway), *argv]
    mask = Mask(launch.mask.secrets | credentials_in(launch.env), shortest=1)
    return replace(launch, argv=[*_DEAF, *argv], env=env, mask=mask)


def _script(module: ModuleType) -> list[str]:
    """Imported, since Python compiles a file that it runs each time anew."""
    folder, _, name = str(module.__file__).removesuffix(".py").rpartition("/")
    code = f"import sys; sys.path.append({folder!a}); import {name}; sys.exit({name}.main())"
    return [sys.executable, "-I", "-S", "-c", code]
