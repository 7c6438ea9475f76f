"""Each metric once: from counts, from a ranking, and with intervals."""
