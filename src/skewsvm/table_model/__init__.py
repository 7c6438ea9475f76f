"""A classifier of raw rows, and matching later rows to its columns."""
