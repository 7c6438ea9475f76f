"""Support vector machines for data in which the class that matters is rare.

The names in ``__all__`` are the public interface; the sub-packages are private.
"""

import lazy_loader

from skewsvm.version import __version__ as __version__

# `__init__.pyi` lists the names. Each loads on first use, so that `skewsvm --help` need not wait
# for Numba and scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
