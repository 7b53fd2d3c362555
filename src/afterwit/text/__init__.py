"""Decoding, record files, tokenising and redaction. Importing these loads nothing heavy."""
