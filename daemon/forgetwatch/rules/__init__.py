"""Decisions as pure functions: they are handed the time, and do no I/O."""
