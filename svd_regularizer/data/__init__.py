"""Corpora, ratings and user attributes, from tables and files."""
