"""How numbers, dates and missing values are written in cells."""
