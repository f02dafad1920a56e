"""A stand-in for Cairn.ink Memory, for the demo and the tests."""
