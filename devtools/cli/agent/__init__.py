"""What `warlock mcp` gives a coding agent."""
