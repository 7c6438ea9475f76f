"""From a table of any length, in a few passes, to a data set that fits in memory."""
