"""What each column is, and how it becomes the numbers that a kernel compares."""
