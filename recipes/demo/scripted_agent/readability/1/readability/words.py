import re


def words(text):
    return re.findall(r"\w+(?:'\w+)*", text)
