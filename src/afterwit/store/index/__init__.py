"""The one search index, for lessons, examples, comments, facts, episodes and book passages."""
