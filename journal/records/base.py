"""One model per table. Times are seconds since 1970. A `host` that is None is the only one that there is."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")
