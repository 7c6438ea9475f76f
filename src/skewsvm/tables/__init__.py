"""The one way in: what each column is, and how it becomes the numbers that a kernel compares."""
