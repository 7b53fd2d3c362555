"""The JSON API under the pages, a module for each subject."""
