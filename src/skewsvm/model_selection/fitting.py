"""Fitting and scoring any scikit-learn classifier, with weights, groups and times passed down."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.utils.validation import has_fit_parameter

from skewsvm.core.arrays import Floats
from skewsvm.model_selection.samples import Samples

# Keeps the log-odds of a unanimous vote finite, without tying any two probabilities.
_PROBABILITY_FLOOR = 1e-3


def is_pipeline(estimator: Any) -> bool:
    from sklearn.pipeline import Pipeline  # slow to import, and scoring does without it

    return isinstance(estimator, Pipeline)


def route(estimator: Any, given: dict[str, Any]) -> dict[str, Any]:
    """Those of the `given` arguments that `fit` takes, addressed to each step of a pipeline."""
    if is_pipeline(estimator):
        routed: dict[str, Any] = {}
        for name, step in estimator.steps:
            if hasattr(step, "fit_resample"):  # the rows after it are other rows
                break
            routed |= {f"{name}__{key}": value for key, value in route(step, given).items()}
        return routed
    return {
        key: value for key, value in given.items() if value is not None and _takes(estimator, key)
    }


def _takes(estimator: Any, argument: str) -> bool:
    if hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions"):
        return argument == "groups" or _takes(estimator.estimator, argument)
    return hasattr(estimator, "fit") and has_fit_parameter(estimator, argument)


def takes_weights(estimator: Any) -> bool:
    """Whether row weights reach the step that classifies."""
    if not is_pipeline(estimator):
        return _takes(estimator, "sample_weight")
    resamples = any(hasattr(step, "fit_resample") for _, step in estimator.steps)
    return not resamples and takes_weights(estimator[-1])


def fit(estimator: Any, samples: Samples, method: str = "fit") -> Any:
    """Call `fit`, or `fit_transform`, with all that the estimator can use."""
    given: dict[str, Any] = {
        "sample_weight": samples.weight,
        "groups": samples.groups,
        "times": samples.times,
    }
    given["label_delay"] = samples.label_delay or None
    with config_context(enable_metadata_routing=False):
        return getattr(estimator, method)(samples.X, samples.y, **route(estimator, given))


def decision_function(model: Any, X: Any) -> Floats:
    """The model's own, or else its log-odds: one column for two classes, else one for each."""
    if hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(X), np.float64)
    logs = np.log(np.asarray(model.predict_proba(X), np.float64) + _PROBABILITY_FLOOR)
    return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs
