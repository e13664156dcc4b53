"""What a change does to the tests and checks by which it is judged."""
