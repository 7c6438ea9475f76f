"""scikit-learn's base classes, in a form that type checkers can read.

scikit-learn ships no types, and a checker lets a class with an unknown base take any argument.
Its configuration is passed on to our threads from here too, since the core knows no scikit-learn.
"""

from functools import partial
from typing import TYPE_CHECKING, Any, Self

from sklearn import config_context, get_config

from skewsvm.core.threads import INHERITED

INHERITED.append(lambda: partial(config_context, **get_config()))

if TYPE_CHECKING:

    class Estimator:
        n_features_in_: int

        def get_params(self, deep: bool = True) -> dict[str, Any]: ...
        def set_params(self, **params: Any) -> Self: ...
        def set_fit_request(self, **aliases: Any) -> Self: ...
        def get_metadata_routing(self) -> Any: ...
        def __sklearn_tags__(self) -> Any: ...
        # Methods report their own fitted attributes.
        def __getattr__(self, name: str) -> Any: ...

    class Classifier(Estimator):
        def score(self, X: Any, y: Any, sample_weight: Any = None) -> float: ...

    class Transformer(Estimator):
        def set_output(self, *, transform: str | None = None) -> Self: ...

else:
    from sklearn.base import BaseEstimator as Estimator
    from sklearn.base import ClassifierMixin, TransformerMixin

    class Classifier(ClassifierMixin, Estimator):
        """A scikit-learn classifier."""

    class Transformer(TransformerMixin, Estimator):
        """A scikit-learn transformer."""
