"""What is news about a pull request: a comparison of how it stands now with what has been told of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from ..config.forge_sections import Watch
from ..hashes import short_hash
from ..text import one_line
from .pulls import Branch, CheckRun, Pull, Remark, Shown, is_listed, is_ours

MAX_ENTRIES = 10
MAX_URL = 200
_LINK = r"""https?://[^\s<>()\[\]"'`|*]+"""

Overall = Literal["none", "pending", "passed", "failed"]


class Told(Shown):
    state: str = "open"
    head: str = ""
    """What `red` and `green` are about."""
    red: tuple[str, ...] = ()
    green: bool = False
    conflict: bool = False
    remarks: dict[str, str] = {}
    """Hashes by id. One that is deleted stays, so that a forge that lags cannot make it new again."""
    resolved: tuple[str, ...] = ()
    """The remarks that have been seen in a resolved thread."""
    preview: str = ""
    """The last head for which there was one."""


@dataclass(frozen=True)
class News:
    kind: str
    text: str
    wakes: bool = False
    data: dict[str, Any] = field(default_factory=dict[str, Any])


def overall(checks: Sequence[CheckRun]) -> Overall:
    results = {check.result for check in checks}
    if "red" in results:
        return "failed"
    return "pending" if "pending" in results else "passed" if "green" in results else "none"


def still_failing(before: Branch | None, now: Branch) -> Branch:
    """A check that has failed on a base branch counts as failing until it has ended on a later commit."""
    ended = {check.name for check in now.checks if check.result != "pending"}
    running = {check.name for check in now.checks} - ended
    earlier = [check for check in before.checks if check.result == "red"] if before else []
    kept = [check for check in earlier if check.name in running or not now.checks]
    return now.model_copy(update={"checks": (*now.checks, *kept)})


def is_trusted(remark: Remark, rules: Watch) -> bool:
    return remark.writer is True or is_listed(remark.author, rules.feedback.trust)


def is_feedback(remark: Remark, rules: Watch, account: str) -> bool:
    muted = is_listed(remark.author, [*rules.feedback.ignore, *rules.previews.authors])
    # An empty review only carries inline comments, which speak for themselves.
    empty = remark.verdict in ("commented", "dismissed") and not remark.body.strip()
    return not (muted or empty or is_ours(remark, account))


def called(pull: Pull, lane: str | None) -> str:
    return f"#{pull.number} ({one_line(lane or f'branch {pull.branch}', 100)})"


def about_pull(pull: Pull) -> dict[str, Any]:
    """The `data` of its events."""
    return {"number": pull.number, "url": pull.url, "branch": pull.branch, "head": pull.head}


def compare(
    told: Told, pull: Pull, lane: str | None, rules: Watch, account: str, pushed: float = 0
) -> tuple[list[News], Told]:
    """`lane` is None for a pull request that no lane looks after. For a baseline, drop the news."""
    name, news = called(pull, lane), list[News]()
    moved = told.head not in ("", pull.head)
    if told.head != pull.head:
        told = told.model_copy(update={"head": pull.head, "red": (), "green": False})
    changes: dict[str, Any] = {"state": pull.state}
    if pull.state == "open":
        red = sorted({check.name for check in pull.checks if check.result == "red"})
        # A rerun that fails as before is no news. A further check that fails is.
        if fresh := [each for each in red if each not in told.red]:
            names = one_line(", ".join(fresh))
            news.append(News("pr.checks_failed", f"checks failed {name}\n{names}", not lane, {"checks": fresh}))
            changes |= {"red": (*told.red, *fresh), "green": False}
        elif overall(pull.checks) == "passed" and not told.green:
            news.append(News("pr.checks_passed", f"checks passed {name}", not lane))
            changes |= {"red": (), "green": True}
        if pull.conflict and not told.conflict:
            news.append(News("pr.conflict", f"conflict {name}", not lane))
        changes["conflict"] = told.conflict if pull.conflict is None else pull.conflict
    if lane:
        stamps = {remark.id: _stamp(remark, rules) for remark in pull.remarks}
        changed = [remark for remark in pull.remarks if told.remarks.get(remark.id) != stamps[remark.id]]
        changes["remarks"] = told.remarks | stamps
        changes["resolved"] = tuple(sorted({*told.resolved, *(r.id for r in pull.remarks if r.resolved)}))
        if rules.feedback.report:
            news += _feedback([r for r in changed if is_feedback(r, rules, account)], told, name, rules)
        # What a bot wrote between the last read and the push is about the old head.
        changed = [r for r in changed if not moved or pull.head[:7] in r.body or _time_of(r) >= pushed]
        if pull.state == "open" and told.preview != pull.head and (url := _preview(pull, changed, rules)):
            news.append(News("preview.new", f"preview {name} {url} · {pull.head[:7]}", True, {"preview": url}))
            changes["preview"] = pull.head
    if pull.state != told.state and pull.state != "open":
        news.append(News(f"pr.{pull.state}", f"{pull.state} {name}", bool(lane) and pull.state == "closed"))
    about = about_pull(pull)
    return [News(n.kind, n.text, n.wakes, about | n.data) for n in news], told.model_copy(update=changes)


def _stamp(remark: Remark, rules: Watch) -> str:
    """A preview bot may save the same text again for a new head."""
    return short_hash(remark.body + remark.updated if is_listed(remark.author, rules.previews.authors) else remark.body)


def _time_of(remark: Remark) -> float:
    try:
        return datetime.fromisoformat(remark.updated.partition(" ")[0]).timestamp()
    except ValueError:
        return 0


def _feedback(remarks: Sequence[Remark], told: Told, name: str, rules: Watch) -> list[News]:
    groups: dict[tuple[str, str, bool], list[Remark]] = {}
    for remark in remarks:
        form = " ".join(filter(None, [remark.form, remark.verdict, "edited" if remark.id in told.remarks else ""]))
        groups.setdefault((one_line(remark.author, 60), form, is_trusted(remark, rules)), []).append(remark)
    news: list[News] = []
    for (author, form, trusted), group in groups.items():
        headline = f"feedback {name} {author} {form} · {len(group)} new"
        data = {"author": author, "form": form, "count": len(group)}
        if trusted:
            more = [f"and {len(group) - MAX_ENTRIES} more"] if len(group) > MAX_ENTRIES else []
            entries = filter(None, map(_entry, group[:MAX_ENTRIES]))
            news.append(News("pr.feedback", "\n".join([headline, *entries, *more]), True, data))
        else:
            news.append(News("pr.untrusted", f"{headline}\nuntrusted: {_gist(group[0].body, 80)}", False, data))
    return news


def place_of(remark: Remark) -> str:
    return f"{one_line(remark.path)}:{remark.line}" if remark.path and remark.line else one_line(remark.path)


def _entry(remark: Remark) -> str:
    return f"{place_of(remark)} {_gist(remark.body, 160)}".strip() if remark.body.strip() else place_of(remark)


def _gist(body: str, limit: int) -> str:
    lines = [line for line in map(one_line, body.splitlines()) if line]
    first, *rest = [line for line in lines if not re.match(r"#+ |<!--.*-->$", line)] or ["".join(lines[:1])]
    return '"' + one_line(first.replace('"', "'") + (" …" if rest else ""), limit) + '"'


def _preview(pull: Pull, changed: Sequence[Remark], rules: Watch) -> str | None:
    urls: list[str] = []
    if rules.previews.deployments:
        live = {"production", *map(str.lower, rules.deploy.targets)}
        newest = next((each for each in pull.previews if each.environment.lower() not in live), None)
        urls += [newest.url] if newest and newest.result == "green" else []
    for remark in reversed(changed):
        if remark.form == "comment" and is_listed(remark.author, rules.previews.authors):
            found = re.search(rules.previews.url_pattern or _LINK, remark.body)
            # A pattern as loose as `\S+` also takes the Markdown around the link.
            link = found and re.search(_LINK, found[1] or "" if found.re.groups else found[0])
            urls += [link[0].rstrip(".,;:!")] if link else []
    # Only a forge that is itself without TLS can have previews without it.
    schemes = ("https://", "http://") if pull.url.startswith("http://") else ("https://",)
    return next((u for u in urls if u.startswith(schemes) and len(u) <= MAX_URL and re.fullmatch("[!-~]+", u)), None)
