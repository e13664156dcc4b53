"""The types of the fields in which a secret may be named."""

import re
from typing import Annotated

from pydantic import AfterValidator

from .expressions import expressions_in, secret_name
from .fields import Word


def only_secrets(value: str) -> str:
    if not all(map(secret_name, expressions_in(value))):
        raise ValueError("the only expression valid here is ${{ secrets.NAME }}")
    return value


def one_secret(value: str) -> str:
    names = [secret_name(each) for each in expressions_in(value)]
    if len(names) != 1 or not names[0] or not (value.startswith("${{") and value.endswith("}}")):
        raise ValueError("write ${{ secrets.NAME }}, and export NAME: a token does not belong in a file")
    return value


def secrets_mentioned(text: str) -> list[str]:
    """In a file's text, so that they are withheld also while the file has an error."""
    return re.findall(r"\$\{\{\s*secrets\.(\w+)", text)


WithSecrets = Annotated[Word, AfterValidator(only_secrets)]
OneSecret = Annotated[str, AfterValidator(one_secret)]
