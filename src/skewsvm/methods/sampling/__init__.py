"""Methods that choose, repeat or invent training rows."""
