"""The files that profiles come from, and the skills that they name."""

from collections.abc import Mapping
from pathlib import Path

from ...core.agents.profile import Profile
from ...core.agents.profile_file import split_front_matter
from ...core.errors import Refusal
from .files import read_text

_SKILL_FOLDERS = (".laneherd/skills", ".claude/skills", ".agents/skills")


def profile_files(settings: Path) -> list[Path]:
    return sorted(file for file in (settings / "agents").glob("[!.]*.md") if file.stem.casefold() != "readme")


def with_skills(profile: Profile, checkout: Path, env: Mapping[str, str]) -> Profile:
    """Their text goes into the system prompt, which every kind that has one can take."""
    parts = [profile.system_prompt or "", *(_skill(name, checkout, env) for name in profile.skills)]
    return profile.model_copy(update={"system_prompt": "\n\n".join(filter(None, parts)) or None, "skills": ()})


def _skill(name: str, checkout: Path, env: Mapping[str, str]) -> str:
    roots = [checkout, *([Path(env["HOME"])] if env.get("HOME") else [])]
    places = [checkout / name] if "/" in name else [root / folder / name for root in roots for folder in _SKILL_FOLDERS]
    for place in places:
        file = place if place.suffix == ".md" else place / "SKILL.md"
        if (text := read_text(file, str(file))) is not None:
            return f"# Skill: {name}\nIts files are in {file.parent}.\n\n{split_front_matter(text, str(file))[1]}"
    raise Refusal(f'there is no skill "{name}"', f"write {places[0] / 'SKILL.md'}, or correct the profile's skills")
