import unittest

from readability.words import words


class WordsTest(unittest.TestCase):
    def test_punctuation_is_no_word(self):
        self.assertEqual(words("Well, well - hello!"), ["Well", "well", "hello"])

    def test_a_contraction_is_one_word(self):
        self.assertEqual(words("Don't go"), ["Don't", "go"])
