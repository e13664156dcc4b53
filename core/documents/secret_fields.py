"""The types of the fields in which a secret may be named."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator

from ..errors import Invalid
from ..pipelines.expressions import BadExpression, expressions_in, is_one_secret, secret_name, secrets_in
from .fields import Word
from .yaml_file import read_yaml


def only_secrets(value: str) -> str:
    if not all(map(secret_name, expressions_in(value))):
        raise ValueError("the only expression valid here is ${{ secrets.NAME }}")
    return value


def one_secret(value: str) -> str:
    if not is_one_secret(value):
        raise ValueError("write ${{ secrets.NAME }}, and export NAME: a token does not belong in a file")
    return value


@lru_cache(maxsize=256)
def secrets_mentioned(text: str) -> tuple[str, ...]:
    """In a YAML file. They are withheld also while it has an error, so whatever looks like one counts too."""
    names: list[str] = re.findall(r"\$\{\{\s*secrets\.(\w+)", text)
    with suppress(Invalid, BadExpression):
        names += secrets_in(read_yaml(text, "").data)
    return tuple(dict.fromkeys(names))


WithSecrets = Annotated[Word, AfterValidator(only_secrets)]
OneSecret = Annotated[str, AfterValidator(one_secret)]
