"""A pytest plugin that points scikit-learn's own tests at our `SVC` and `KernelSearchCV`."""

import inspect
import re
from functools import cache

import pytest
import sklearn.model_selection
import sklearn.svm
from sklearn.base import BaseEstimator

import skewsvm
from tests.drop_in.differences import DIFFERENCES

NAMES = re.compile(r"\b(SVC|GridSearchCV)\b")

# The test modules are imported later, and so find ours under these names.
sklearn.svm.SVC = skewsvm.SVC
sklearn.model_selection.GridSearchCV = skewsvm.KernelSearchCV


@cache
def names_ours(function, module):
    """Whether the test's body, or a helper or fixture of its module, names either class."""
    source = inspect.getsource(function).partition(f"def {function.__name__}")[2]
    for word in set(re.findall(r"\w+", source)):
        helper = getattr(module, word, None)
        if callable(helper) and getattr(helper, "__module__", "") == module.__name__:
            source += inspect.getsource(helper)
    return bool(NAMES.search(source))


def uses_ours(item):
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    return names_ours(item.function, item.module) or holds_ours(parameters)


def holds_ours(value):
    """Whether a parameter is one of our classes, or an estimator or collection that holds one."""
    if value is skewsvm.SVC or value is skewsvm.KernelSearchCV:
        return True
    if isinstance(value, BaseEstimator):
        return holds_ours(type(value)) or holds_ours(vars(value))
    parts = value.values() if isinstance(value, dict) else value
    return isinstance(value, dict | list | tuple) and any(map(holds_ours, parts))


def pytest_collection_modifyitems(config, items):
    chosen = dict.fromkeys(filter(uses_ours, items))
    config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
    items[:] = chosen
    for item in items:
        for reason, names in DIFFERENCES.items():
            if item.originalname in names:
                item.add_marker(pytest.mark.xfail(reason=reason))
