import unittest

import readability


class PackageTest(unittest.TestCase):
    def test_it_has_its_name(self):
        self.assertEqual(readability.__name__, "readability")
