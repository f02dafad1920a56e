"""A stand-in for Cairn.ink Memory, for the demo and the tests.

It follows Cairn's published protocol and source, and has never been compared with a running Cairn.
It uses only the standard library and nothing from `forgetwatch`: a process starts quickly, and a
mistake in the daemon's MCP client cannot be cancelled out by the same mistake here.
"""
