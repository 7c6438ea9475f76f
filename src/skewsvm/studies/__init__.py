"""Many methods on many data sets, with the tests that rank them."""
