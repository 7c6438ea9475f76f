"""Reading files, telling the kinds of their columns, and preprocessing."""
