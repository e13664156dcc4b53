"""Settling the message with which work lands. It is settled before an approval shows it."""

from dataclasses import dataclass
from typing import Any, Self

from ...adapters.git.trial_commit import RefusedCommit, TrialCommit
from ...core.config.model import Lanes
from ...core.forge.commit_messages import MAX_SUBJECTS, conventional, subject_of, with_subjects
from ...core.forge.house_rules import commit_text, describe
from ...core.forge.titles import title_fault
from ...core.text import one_line, plain, quoted
from ...journal import runs
from ..steps.lane import Lane
from ..steps.obstacles import park_behind

_SETTLED, _UNNUMBERED = "message/settled", "message/unnumbered"


@dataclass(frozen=True)
class Wordings:
    """What the message could be, the best first."""

    lane: Lane
    texts: list[str]

    @classmethod
    async def unsettled(cls, lane: Lane, fork: str, head: str) -> Self | None:
        return None if lane.recall_of_run(_SETTLED) else cls(lane, await _wordings(lane, fork, head))

    async def settle(self, trial: TrialCommit) -> None:
        """On the first that the hooks accept. That none will do is not the agent's fault."""
        lane, refusals = self.lane, list[RefusedCommit]()
        for text in self.texts:
            if isinstance(message := await trial.message(text), RefusedCommit):
                refusals.append(message)
                continue
            subject, newline, body = text.partition("\n")
            numbered = f"{subject} (#{record.number if (record := lane.pull) else 99999}){newline}{body}"
            unnumbered = lane.board.hosted and isinstance(await trial.message(numbered), RefusedCommit)
            with lane.write() as tx:
                tx.works.update(lane.run.work, message=plain(message))
                runs.note(tx, lane.run.id, _SETTLED, True)
                runs.note(tx, lane.run.id, _UNNUMBERED, unnumbered)
            return
        whose = lane.run.id if lane.work.outside == "named" else "ours"
        raise park_behind(lane, f"commit-msg/{whose}", self._reason(refusals[0]))

    def _reason(self, refused: RefusedCommit) -> str:
        lane = self.lane
        if lane.work.outside == "named":
            way_out = "change the pull request's title" if lane.pull else "reword a commit of the branch"
        else:
            way_out = f"set {'pull_request.title' if _title_that_lands(lane) else 'lanes.commit'} in the config"
        return (
            f'The commit-msg hook refuses "{one_line(subject_of(self.texts[0]), 100)}"; {way_out}, and the work goes '
            f"on.\nThe hook's output, quoted:\n{quoted(refused.output, 1500)}"
        )


def reword(lane: Lane, message: str, facts: dict[str, Any]) -> None:
    """The hooks have yet to see this one."""
    with lane.write() as tx:
        tx.works.update(lane.run.work, message=message, facts=facts)
        runs.note(tx, lane.run.id, _SETTLED, False)


def takes_number(lane: Lane) -> bool:
    """Whether the hooks let a hosted forge's merge end its subject with the pull request's number."""
    return not lane.recall_of_run(_UNNUMBERED)


async def _wordings(lane: Lane, fork: str, head: str) -> list[str]:
    work, config = lane.work, lane.config
    # The template may have been changed since the work began.
    message = commit_text(config.lanes.commit, work.facts) if work.facts else work.message
    if title := _title_that_lands(lane):
        return with_subjects(message, [title])
    subjects = [subject_of(message)]
    if record := lane.pull:
        subjects.append(record.shown.title)
    if work.lane or work.outside == "named":
        options = ("--reverse", "--no-merges", "--no-show-signature", "--format=%s")
        log = await lane.checkout.git.text("log", *options, f"{fork}..{head}")
        subjects += [one_line(subject, 250) for subject in dict.fromkeys(log.splitlines()) if subject][:MAX_SUBJECTS]
    if work.facts and config.lanes.commit == Lanes().commit:
        subjects.append(conventional(subjects[0], "docs" if work.is_plan else "feat"))
    others = with_subjects(message, [each for each in subjects if not title_fault(each, config.merge.title)])
    return list(dict.fromkeys([work.message, message, *others]))


def _title_that_lands(lane: Lane) -> str | None:
    """Under `merge.title`, a pull request's title takes the place of the subject."""
    work, config = lane.work, lane.config
    if not (lane.board.hosted and config.merge.title):
        return None
    if record := lane.pull:
        return record.shown.title
    return describe(config.pull_request, work.facts, work.message, "").title if config.pull_request.title else None
