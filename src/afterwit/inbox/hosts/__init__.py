"""The hooks for coding agents, and their installers."""
