"""What each entity did before a row, as columns that never look ahead."""
