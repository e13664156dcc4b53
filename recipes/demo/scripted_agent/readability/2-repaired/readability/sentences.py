import re


def sentences(text):
    return [part.strip() for part in re.split(r"[.!?]+", text) if part.strip()]
