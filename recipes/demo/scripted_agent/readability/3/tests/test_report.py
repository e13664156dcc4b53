import unittest

from readability.__main__ import report


class ReportTest(unittest.TestCase):
    def test_it_gives_the_average(self):
        self.assertEqual(report("Ready? Off we go."), "4 words, 2 sentences, 2.0 words per sentence")

    def test_an_empty_text_has_no_average(self):
        self.assertEqual(report(""), "0 words, 0 sentences, 0.0 words per sentence")
