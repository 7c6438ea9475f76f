"""Genetic oversampling: synthetic minority rows, evolved against rows set aside."""
