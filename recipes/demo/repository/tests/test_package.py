import unittest

import readability


class PackageTest(unittest.TestCase):
    def test_it_says_what_it_is_for(self):
        self.assertIn("read", readability.__doc__)

    def test_it_has_its_name(self):
        self.assertEqual(readability.__name__, "readability")
