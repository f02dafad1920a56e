"""Checks that deleted AI memories stay deleted."""

__version__ = "0.1.0"
