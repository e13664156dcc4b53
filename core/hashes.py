"""Short names for long texts. They are stored, so the way in which they are made stays."""

from hashlib import sha256


def short_hash(text: str, length: int = 16) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:length]
