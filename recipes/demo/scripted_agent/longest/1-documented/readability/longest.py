def longest(text):
    """The first of the longest words."""
    return max(text.split(), key=len)
