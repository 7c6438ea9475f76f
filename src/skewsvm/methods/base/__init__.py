"""What every method shares: the estimator base, its two-class task and its fast paths."""
