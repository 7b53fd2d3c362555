"""The schema, its migrations, the job queue and the search index."""
