"""Looking into a fitted model and the rows that it is given."""
