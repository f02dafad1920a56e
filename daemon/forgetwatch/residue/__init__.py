"""Looks for the leftover bytes of a forgotten memory in a store's files.

Files are read as bytes and never opened as databases: free pages and old WAL frames are where
deleted text stays, and SQLite would neither show them nor leave them alone.

Closing a file drops every POSIX lock that the process holds on it, so do not scan a database while
the same process has a connection to it.
"""

from forgetwatch.residue.scanning import Finding, scan

__all__ = ["Finding", "scan"]
