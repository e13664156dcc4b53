import unittest

from readability.lines import lines


class LinesTest(unittest.TestCase):
    def test_an_empty_line_does_not_count(self):
        self.assertEqual(lines("One\n\nTwo\n"), 2)
