"""A pytest plugin that points scikit-learn's own tests at our `SVC` and `KernelSearchCV`."""

import inspect
import re

import pytest
import sklearn.model_selection
import sklearn.svm

import skewsvm
from tests.drop_in.differences import DIFFERENCES

NAMES = re.compile(r"\b(SVC|GridSearchCV)\b")

# The test modules are imported later, and so find ours under these names.
sklearn.svm.SVC = skewsvm.SVC
sklearn.model_selection.GridSearchCV = skewsvm.KernelSearchCV


def uses_ours(item):
    """Whether the test, its parameters, its fixtures or its module's helpers name either class."""
    source = inspect.getsource(item.function).partition(f"def {item.function.__name__}")[2]
    helpers = (getattr(item.module, word, None) for word in set(re.findall(r"\w+", source)))
    for helper in helpers:
        if callable(helper) and getattr(helper, "__module__", "") == item.module.__name__:
            source += inspect.getsource(helper)
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    return bool(NAMES.search(source) or re.search(r"\b(SVC|KernelSearchCV)\b", repr(parameters)))


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not uses_ours(item)])
    items[:] = filter(uses_ours, items)
    for item in items:
        for reason, names in DIFFERENCES.items():
            if item.originalname in names or item.name in names:
                item.add_marker(pytest.mark.xfail(reason=reason))
