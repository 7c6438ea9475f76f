"""Run the installed scikit-learn's tests of `SVC` and `GridSearchCV` against ours.

`python -m tests.drop_in`; further arguments go to pytest.
"""

import os
import sys
from pathlib import Path

import pytest
import sklearn

from tests.drop_in import plugin

if __name__ == "__main__":
    root = Path(sklearn.__file__).parent
    files = [
        p for p in sorted(root.rglob("test_*.py")) if plugin.NAMES.search(p.read_text("utf-8"))
    ]
    options = ["-q", "-c", os.devnull, f"--rootdir={root}", "-p", "no:cacheprovider"]
    sys.exit(pytest.main([*options, *map(str, files), *sys.argv[1:]], plugins=[plugin]))
