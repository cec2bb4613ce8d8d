"""Corpora, item features, interactions and ids, in memory."""
