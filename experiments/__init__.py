"""The case study's experiments. Each writes a CSV table and a figure."""
