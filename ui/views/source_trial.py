"""What `source try` prints."""

from ...core.sources.source_news import as_text
from ...core.text import counted, one_line
from ...engine.sources.trial import SourceTrial

LISTED = 50


def trial_text(trial: SourceTrial) -> str:
    lines = [reply.rstrip() for reply in trial.raw or ()]
    if trial.entries or not trial.error:
        lines.append(counted(len(trial.entries), "entry", "entries") + ("" if trial.entries else ": map not checked"))
    for entry in trial.entries[:LISTED]:
        line = " · ".join(filter(None, (one_line(as_text(entry.get(name)), 100) for name in ("id", "author", "title"))))
        lines.append(f"  {line} (ignore_authors)" if entry["id"] in trial.ignored else f"  {line}")
    if len(trial.entries) > LISTED:
        lines.append(f"  and {len(trial.entries) - LISTED} more; --json has all")
    lines += [f"map.{name}: empty in every entry ({expression})" for name, expression in trial.empty.items()]
    if trial.report:
        lines += [
            "The first read is a baseline, and reports nothing. After it, an entry reports like this:",
            trial.report,
        ]
    if trial.untrusted:
        lines.append(
            f'Untrusted: {trial.untrusted}. Those report in one line and start no pipeline; "trust" changes that.'
        )
    return "\n".join(lines)
