"""ARTM with no ratings: in memory, streamed from disk, or on a cluster."""
