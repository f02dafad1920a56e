"""Local Cairn: a stdio MCP server on a SQLite file.

Run it with `python -m forgetwatch_sandbox.local --db PATH --owner ID [--project ID]`.
"""

from .cairn import LocalCairn
from .faults import LocalFault
from .sidecar import Call, Launch

__all__ = ["Call", "Launch", "LocalCairn", "LocalFault"]
