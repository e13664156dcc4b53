def longest(text):
    """The first of the longest words, or nothing for an empty text."""
    return max(text.split(), key=len, default="")
