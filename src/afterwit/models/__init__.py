"""Chat and embedding models, local and remote."""
