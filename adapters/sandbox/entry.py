"""The first program inside a sandbox: it shuts what mounts cannot, and then starts the real program.

It is loaded without site packages. Its arguments are the directory to run in, the sockets that stay reachable, `--`
and the program. Every sandboxed child waits for its imports, so it does without even `os`.
"""

import _ctypes
import posix
import sys
import time

PACKED = "LANEHERD_INSIDE_"
"""Begins the name of a variable that holds one of the program's. So none of them steers what runs before it."""
GATEWAY = "LANEHERD_GATEWAY"
GUARDS_SOCKETS = 9
"""The version of Landlock, that of Linux 7.1, from which it guards sockets that are files."""

_GUARDS_ABSTRACT_SOCKETS = 6
_OF_THE_PANE = ("TERM", "COLORTERM", "LANEHERD_SPOOL")
_IGNORED = (1, 2, 3, 13, 15, 25)
"""HUP, INT, QUIT and TERM by the processes around this one; PIPE and XFSZ by Python."""
_TERM, _LEFTOVER_GRACE = 15, 1.0
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_REFER, _RESOLVE_UNIX = 1 << 13, 1 << 16
_IOCTLS = {"x86_64": (16, 0x40000202), "aarch64": (29, 29)}
_TIOCSTI, _TIOCLINUX = 0x5412, 0x541C


def _call(function: str, *arguments: int | bytes | None) -> int:
    """Of the C library. Importing ctypes itself would add a third to this script's time."""
    return _ctypes.call_function(_ctypes.dlsym(_ctypes.dlopen(None), function), arguments)  # pyright: ignore


def _require(result: int, what: str) -> int:
    if result < 0:
        sys.exit(f"laneherd: the sandbox cannot {what}")
    return result


def _number(value: int, size: int = 8) -> bytes:
    return value.to_bytes(size, sys.byteorder)


def landlock_version() -> int:
    return max(0, _call("syscall", _CREATE_RULESET, None, 0, 1)) if sys.platform == "linux" else 0


def _shut_sockets(allowed: list[str]) -> None:
    """Those that were made outside. The program's own stay reachable, wherever they lie."""
    if (version := landlock_version()) < _GUARDS_ABSTRACT_SOCKETS:
        return
    # Once Landlock guards anything about files, moving one to another folder has to be allowed too.
    rules = {"/": _REFER} | dict.fromkeys(allowed, _RESOLVE_UNIX) if version >= GUARDS_SOCKETS else {}
    guarded = _number(_REFER | _RESOLVE_UNIX if rules else 0) + _number(0) + _number(1)
    ruleset = _require(_call("syscall", _CREATE_RULESET, guarded, len(guarded), 0), "guard sockets")
    for path, access in rules.items():
        if posix.access(path, posix.F_OK):
            rule = _number(access) + _number(posix.open(path, posix.O_PATH), 4)
            _require(_call("syscall", _ADD_RULE, ruleset, 1, rule, 0), f"allow {path}")
    _require(_call("syscall", _RESTRICT_SELF, ruleset, 0), "guard sockets")


def _shut_typing() -> None:
    """Two ioctls type into a terminal, whose shell would run that afterwards. A seccomp filter refuses them."""
    if not (calls := _IOCTLS.get(posix.uname().machine)):
        return
    import ctypes
    import struct

    load, equals, end = 0x20, 0x15, 0x06
    steps = [
        *((load, 0, 0, 0), (equals, 1, 0, calls[0]), (equals, 0, 3, calls[1])),
        *((load, 0, 0, 24), (equals, 2, 0, _TIOCSTI), (equals, 1, 0, _TIOCLINUX)),
        *((end, 0, 0, 0x7FFF0000), (end, 0, 0, 0x50001)),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    _require(_call("prctl", 22, 2, struct.pack("HP", len(steps), ctypes.addressof(code))), "guard the terminal")


def _await_end(program: int) -> int:
    """As the first process of its namespace, which adopts orphans, and with whose end the kernel kills the rest."""
    while (ended := posix.wait())[0] != program:
        pass
    give_up = time.monotonic() + _LEFTOVER_GRACE
    try:
        posix.kill(-1, _TERM)
        while time.monotonic() < give_up:
            if not posix.waitpid(-1, posix.WNOHANG)[0]:
                time.sleep(0.005)
    except (ProcessLookupError, ChildProcessError):
        pass
    code = posix.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def _become(argv: list[str], env: dict[str, str]) -> None:
    """Returns only by an error."""
    places = [""] if "/" in argv[0] else [f"{place or '.'}/" for place in env.get("PATH", "/bin:/usr/bin").split(":")]
    for place in places[:-1]:
        try:  # noqa: SIM105
            posix.execve(place + argv[0], argv, env)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            pass
    posix.execve(places[-1] + argv[0], argv, env)


def main() -> int:
    split = sys.argv.index("--")
    (cwd, *sockets), argv = sys.argv[1:split], sys.argv[split + 1 :]
    codec = sys.getfilesystemencoding(), "surrogateescape"
    given = {name.decode(*codec): value.decode(*codec) for name, value in posix.environ.items()}
    env = dict(value.split("=", 1) for name, value in given.items() if name.startswith(PACKED))
    env |= {name: given[name] for name in _OF_THE_PANE if name in given}
    if channel := given.get(GATEWAY):
        env |= __import__("gateway").open_from_inside(channel)
    if sys.platform == "linux":
        _shut_sockets(sockets)
        if posix.isatty(0) or posix.isatty(1) or posix.isatty(2):
            _shut_typing()
    if posix.getpid() == 1 and (program := posix.fork()):
        # Without Python's own tidying up, which would take a millisecond.
        posix._exit(_await_end(program))  # pyright: ignore[reportPrivateUsage]
    for number in _IGNORED:
        _call("signal", number, None)
    attempt = f"enter {cwd}"
    try:
        posix.chdir(cwd)
        attempt = f"run {argv[0]}"
        _become(argv, env)
    except OSError as error:
        print(f"laneherd: cannot {attempt}: {error.strerror}", file=sys.stderr)
    return 127
