"""The command line. Each command parses, calls the library and prints."""

from skewsvm.cli.running import main

__all__ = ["main"]
