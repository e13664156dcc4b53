import unittest

import readability


class PackageTest(unittest.TestCase):
    def test_it_says_what_it_is_for(self):
        self.assertIn("read", readability.__doc__)
