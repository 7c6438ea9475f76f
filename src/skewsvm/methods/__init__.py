"""The estimator base and one module per method."""
