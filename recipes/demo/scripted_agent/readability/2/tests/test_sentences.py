import unittest

from readability.sentences import sentences


class SentencesTest(unittest.TestCase):
    def test_a_full_stop_ends_a_sentence(self):
        self.assertEqual(sentences("One. Two."), ["One", "Two"])

    def test_a_question_is_a_sentence(self):
        self.assertEqual(sentences("Ready? Go!"), ["Ready", "Go"])
