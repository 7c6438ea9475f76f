"""From a model's answers on labelled rows to figures with intervals, for any source of rows."""
