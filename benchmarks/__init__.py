"""Timings beside peers. Each ratio comes from interleaved runs in one process."""
