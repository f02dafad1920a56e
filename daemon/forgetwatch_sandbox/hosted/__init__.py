"""Hosted Cairn: its REST routes and its MCP endpoint, on a loopback port."""

from .cairn import HostedCairn
from .faults import HostedFault
from .messages import Call

__all__ = ["Call", "HostedCairn", "HostedFault"]
