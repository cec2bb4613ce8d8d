"""What both packages share and is not LDA: compiling, vectors, checks, progress and threads."""
