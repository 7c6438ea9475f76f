"""From held-out answers to figures, intervals, ranks and warnings."""
