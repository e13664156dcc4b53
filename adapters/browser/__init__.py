"""A real browser, for screenshots of pages that nobody has vetted."""
