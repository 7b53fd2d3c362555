"""The learning core: recall, record, learn, prove, undo."""
