"""Agent tools, defined once for every framework and for the MCP server."""
