"""The only code that touches the MCP SDK and its httpx2."""
