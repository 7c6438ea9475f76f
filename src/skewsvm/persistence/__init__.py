"""The model file, and writing any file without leaving half of it."""
