"""`python -m skewsvm`."""

import sys

from skewsvm.cli import main

if __name__ == "__main__":
    sys.exit(main())
