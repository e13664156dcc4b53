"""Pull requests and their checks, and what to do about them."""
