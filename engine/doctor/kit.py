"""The skills, the hooks and the plugins. All are optional, so only a broken set is a problem."""

import shutil
from collections.abc import Iterator

from ...adapters.project.checkout import Checkout
from ...adapters.project.kit.hooks import has_plugin, hook_state, hooks_in
from ...adapters.project.kit.plugins import ClaudePlugin, installed_plugins
from ...adapters.project.kit.scope import KitScope
from ...adapters.project.kit.skills import skill_states
from ...core.errors import Refusal
from ...core.setup.findings import Finding, ok, warning
from ...core.text import counted


def skills(checkout: Checkout) -> Iterator[Finding]:
    installed = [(scope.flag, states) for scope in _scopes(checkout) if (states := skill_states(scope))]
    if not installed:
        from_plugin = has_plugin(_scopes(checkout)[0])
        yield ok(
            "skills", "Claude Code has the plugin's" if from_plugin else "none are installed; laneherd init adds them"
        )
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
    from_plugin = has_plugin(_scopes(checkout)[0])
    for flag, state in states.items():
        if state.problem:
            yield warning(
                "hooks", f"{state.path}: {state.problem}", f"correct it, then run: laneherd init --hooks{flag}"
            )
    if not (from_plugin or any(state.installed for state in states.values())):
        if not any(state.problem for state in states.values()):
            yield ok("hooks", "none are installed; laneherd init --hooks adds them, for a coordinator in Claude Code")
    elif off:
        yield warning("hooks", f"{off} turns all hooks off", "remove disableAllHooks from it")
    elif not shutil.which("laneherd", path=checkout.env.get("PATH")):
        yield warning("hooks", "they do nothing, since laneherd is not on the PATH", "put it there, as pipx does")
    elif from_plugin:
        yield ok("hooks", "Claude Code has the plugin's; one that is also in its settings runs once")
    else:
        for flag, state in states.items():
            if state.installed and state.missing:
                yield warning("hooks", f"{state.path} lacks {', '.join(state.missing)}", f"laneherd init --hooks{flag}")
            elif state.installed:
                yield ok("hooks", f"{counted(len(state.installed), 'hook')} in {checkout.name_of(state.path)}")


def plugins(checkout: Checkout) -> Iterator[Finding]:
    user = KitScope(None, checkout.env)
    if has_plugin(user) and not (claude := ClaudePlugin(checkout.env)).has_files:
        fix = "laneherd plugin install claude, or laneherd plugin remove claude"
        yield warning("plugins", f"claude has the plugin, and its files in {claude.folder} are gone", fix)
    for plugin in installed_plugins(user):
        name = plugin.program
        try:
            if (status := plugin.status()) == "absent":
                fix = f"laneherd plugin install {name}, or laneherd plugin remove {name}"
                yield warning("plugins", f"{name} no longer has the plugin in {plugin.folder}", fix)
            elif not plugin.is_current:
                yield warning("plugins", f"the plugin for {name} is out of date", "laneherd sync --global")
            else:
                yield ok("plugins", f"the plugin for {name} is current, and {status}")
        except Refusal as refusal:
            yield Finding.refused("plugins", refusal, "warning")


def _scopes(checkout: Checkout) -> list[KitScope]:
    return [KitScope(checkout.root, checkout.env), KitScope(None, checkout.env)]
