"""Each value of the config by its dotted name, with where it came from, and without what may be a secret."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..documents.model_errors import Place, close_match
from ..documents.yaml_file import Document
from ..errors import Refusal
from ..pipelines.expressions import is_one_secret
from ..text import one_line
from ..times import duration_text
from .model import Layers

DEFAULT, DETECTED = "default", "detected"
_TERMS = ("check", "published", "terms")
_ADDED_UP = (("agents", "allow"), _TERMS)
_DURATION = re.compile(r"[0-9]+\.[0-9]{3}s")


@dataclass(frozen=True)
class ConfigValue:
    name: str
    value: Any
    origin: str
    """`default`, `detected`, or a file and its line."""
    hidden: bool = False

    @property
    def is_telling(self) -> bool:
        """The others are defaults that say nothing, or the same for every profile and list entry."""
        is_repeated = re.match(r"agents\.profiles\.|.*\.[0-9]+\.", self.name)
        return self.origin != DEFAULT or not (self.value in (None, "", [], {}) or is_repeated)


def config_values(layers: Layers, detected: Mapping[str, str], mask: Callable[[Any], Any]) -> list[ConfigValue]:
    """`detected` has, by name, what applies where the config is silent. `mask` takes known secrets out."""
    config, values = layers.read(), list[ConfigValue]()
    written = config.model_dump(mode="json", by_alias=True, exclude_unset=True)
    for place, value in _leaves(config.model_dump(mode="json", by_alias=True), ()):
        name = ".".join(map(str, place))
        if value is None and name in detected:
            values.append(ConfigValue(name, detected[name], DETECTED))
            continue
        shown = mask(_without_secret(place, value))
        origin = _origin(layers, place) if _reach(written, place)[0] == place else DEFAULT
        values.append(ConfigValue(name, _readable(shown), origin, hidden=shown != value))
    return values


def values_named(values: Sequence[ConfigValue], name: str) -> list[ConfigValue]:
    """One, or those of a section. A command goes by its bare name too."""
    for meant in (name, f"commands.{name}"):
        if found := [each for each in values if f"{each.name}.".startswith(f"{meant}.")]:
            return found
    names = {each.name.rsplit(".", cut)[0] for each in values for cut in range(3)}
    hint = close_match(name, names)
    raise Refusal(f'the config has no "{one_line(name, 60)}"{hint}', "see the names with: laneherd config")


def _leaves(value: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    inner: Any = value
    if isinstance(value, dict) and value:
        for key, item in inner.items():
            yield from _leaves(item, (*place, key))
    elif isinstance(value, list) and value and isinstance(inner[0], dict):
        for index, item in enumerate(inner):
            yield from _leaves(item, (*place, index))
    else:
        yield place, inner


def _without_secret(place: Place, value: Any) -> Any:
    """Nothing tells a password from another variable, so all that is written out there is hidden."""
    match place:
        case ("lanes", "env", _) if not is_one_secret(value):
            return "***"
        case ("check", "published", "terms") if value:
            return "***"
        case ("notify", _, "url" | "secret") | ("forge", "token") if value and not is_one_secret(value):
            return "".join(re.findall(r"^[\w+.-]+://", value)) + "***"
        case _:
            return value


def _readable(value: Any) -> Any:
    return duration_text(float(value[:-1])) if isinstance(value, str) and _DURATION.fullmatch(value) else value


def _origin(layers: Layers, place: Place) -> str:
    profile = str(place[2]) if place[:2] == ("agents", "profiles") else None
    if profile in layers.profiles:
        return layers.profile_files[str(profile)]
    lines = [line for document in layers.documents if (line := _line_in(document, place))]
    if lines:
        return ", ".join(lines) if place in _ADDED_UP else lines[-1]
    if profile in layers.bases:
        return layers.profile_files[str(profile)]
    return DETECTED if place[0] == "commands" else DEFAULT


def _line_in(document: Document, place: Place) -> str | None:
    reached, value = _reach(document.data, place)
    clears = reached == place and place[-2:-1] in (("commands",), ("lock_files",), ("smoke",))
    # A short form, such as `feedback: false`, ends above the place.
    if (value is None and not clears) or (reached != place and isinstance(value, dict | list)):
        return None
    return f"{document.file}:{document.lines[reached]}"


def _reach(data: Any, place: Place) -> tuple[Place, Any]:
    """How far `place` leads into `data`, and what is there."""
    for depth, part in enumerate(place):
        inner: Any = data
        if part not in (inner if isinstance(data, dict) else range(len(inner)) if isinstance(data, list) else ()):
            return place[:depth], inner
        data = inner[part]
    return place, data
