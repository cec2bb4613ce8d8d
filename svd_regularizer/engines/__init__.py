"""Topic engines: each runs one pass over a corpus with the ratings' pull held fixed."""
