"""fm-deliver for agents: the MCP server and the skill. Only `server` needs the `mcp` extra."""
