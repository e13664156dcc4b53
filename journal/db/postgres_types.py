"""Makes the columns' types mean on PostgreSQL what they mean on SQLite, so that no migration or query has to know.

PostgreSQL holds no NUL and no half of a surrogate pair. They are stored as U+FFFF and four hex digits.
"""

import json
import re
from typing import Any

from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Dumper, Loader
from psycopg.types.json import set_json_dumps, set_json_loads
from sqlalchemy import BigInteger, Integer, Text
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql.base import PGTypeCompiler
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

URL = "postgresql+laneherd://"
_IN_TEXT = re.compile("[\0\ud800-\udfff\uffff]")
_IN_JSON = re.compile(r"\\\\|\\u0000|[\ud800-\udfff\uffff]")
_ESCAPED = re.compile("\uffff([0-9a-f]{4})")


class _Types(PGTypeCompiler):
    def visit_integer(self, type_: Integer, **kw: Any) -> str:
        return "BIGINT"

    def visit_text(self, type_: Text, **kw: Any) -> str:
        """Ordered by code point, whatever the database's own collation is."""
        return 'TEXT COLLATE "C"'


class Dialect(PGDialect_psycopg):
    supports_statement_cache = True
    type_compiler_cls = _Types
    colspecs = {**PGDialect_psycopg.colspecs, Integer: BigInteger}


registry.register("postgresql.laneherd", __name__, Dialect.__name__)


def adapt(context: AdaptContext) -> None:
    context.adapters.register_dumper(str, _TextDumper)
    context.adapters.register_loader("text", _TextLoader)
    set_json_dumps(_dumps, context)
    set_json_loads(_loads, context)


class _TextDumper(Dumper):
    def dump(self, obj: str) -> bytes:
        return _IN_TEXT.sub(lambda found: _escaped(found[0]), obj).encode()


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), str(data, "utf-8"))


def _escaped(character: str) -> str:
    return f"\uffff{ord(character):04x}"


def _dumps(value: Any) -> str:
    """A `json` column would take them as JSON's own escapes, and then fail every condition that looks into it."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    except ValueError:
        return _dumps(json.loads(json.dumps(value), parse_constant=lambda _: None))
    escapes = {r"\\": r"\\", r"\u0000": _escaped("\0")}
    return _IN_JSON.sub(lambda found: escapes.get(found[0]) or _escaped(found[0]), text)


def _loads(data: str | bytes) -> Any:
    return json.loads(_ESCAPED.sub(r"\\u\1", data if isinstance(data, str) else data.decode()))
