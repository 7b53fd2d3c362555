"""The web app: its pages, its JSON API, the proxy and the MCP endpoint."""
