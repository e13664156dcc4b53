"""The skills and the hooks. Both are optional, so only a broken set is a problem."""

import shutil
from collections.abc import Iterator

from ...adapters.project.checkout import Checkout
from ...adapters.project.kit.hooks import hook_state, hooks_in
from ...adapters.project.kit.scope import KitScope
from ...adapters.project.kit.skills import skill_states
from ...core.setup.findings import Finding, ok, warning
from ...core.text import counted


def skills(checkout: Checkout) -> Iterator[Finding]:
    installed = [(scope.flag, states) for scope in _scopes(checkout) if (states := skill_states(scope))]
    if not installed:
        yield ok("skills", "none are installed; laneherd init adds them")
    for flag, states in installed:
        if outdated := sorted(
            {each.name for each in states if each.state in ("outdated", "missing") and not each.deleted}
        ):
            yield warning("skills", f"new or out of date: {', '.join(outdated)}", f"laneherd sync{flag}")
            continue
        counts = {state: sum(each.state == state for each in states) for state in ("current", "edited", "missing")}
        summary = ", ".join(f"{number} {state}" for state, number in counts.items() if number)
        yield ok("skills", f"{summary}, {'for this user' if flag else 'in the project'}")


def hooks(checkout: Checkout) -> Iterator[Finding]:
    states = {scope.flag: hook_state(scope) for scope in _scopes(checkout)}
    shared = hooks_in(checkout.root / ".claude/settings.json")
    off = next((each.path for each in (*states.values(), shared) if each.disabled), None)
    if not any(state.installed or state.problem for state in states.values()):
        yield ok("hooks", "none are installed; laneherd init --hooks adds them, for a coordinator in Claude Code")
    for flag, state in states.items():
        if state.problem:
            fix = f"correct it, then run: laneherd init --hooks{flag}"
            yield warning("hooks", f"{state.path}: {state.problem}", fix)
        elif state.installed and off:
            yield warning("hooks", f"{off} turns all hooks off", "remove disableAllHooks from it")
        elif state.installed and not shutil.which("laneherd", path=checkout.env.get("PATH")):
            yield warning("hooks", "they do nothing, since laneherd is not on the PATH", "put it there, as pipx does")
        elif state.installed and state.missing:
            yield warning("hooks", f"{state.path} lacks {', '.join(state.missing)}", f"laneherd init --hooks{flag}")
        elif state.installed:
            yield ok("hooks", f"{counted(len(state.installed), 'hook')} in {checkout.name_of(state.path)}")


def _scopes(checkout: Checkout) -> list[KitScope]:
    return [KitScope(checkout.root, checkout.env), KitScope(None, checkout.env)]
