"""Methods that change the cost of a row or the place of the boundary."""
