import sys

from .sentences import sentences
from .words import words


def report(text):
    word_count, sentence_count = len(words(text)), len(sentences(text))
    average = word_count / sentence_count if sentence_count else 0
    return f"{word_count} words, {sentence_count} sentences, {average:.1f} words per sentence"


if __name__ == "__main__":
    print(report(sys.stdin.read()))
