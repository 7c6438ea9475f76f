"""Support vector machines for data in which the class that matters is rare.

The names in ``__all__`` are the public interface; the sub-packages are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Type checkers read these imports. At run time each name loads on first use,
# so that `skewsvm --help` need not wait for Numba and scikit-learn.
if TYPE_CHECKING:
    from skewsvm.errors import InputError as InputError
    from skewsvm.errors import SkewSVMWarning as SkewSVMWarning
    from skewsvm.methods.approximate import ApproximateSVC as ApproximateSVC
    from skewsvm.methods.costs.dec import CostSensitiveSVC as CostSensitiveSVC
    from skewsvm.methods.costs.fuzzy import FuzzySVC as FuzzySVC
    from skewsvm.methods.costs.fuzzy_cil import FuzzyCILSVC as FuzzyCILSVC
    from skewsvm.methods.costs.margin import MarginCalibratedSVC as MarginCalibratedSVC
    from skewsvm.methods.costs.z import ZSVC as ZSVC
    from skewsvm.methods.ensembles.adacost import AdaCostSVC as AdaCostSVC
    from skewsvm.methods.ensembles.cost_boost import CostBoostSVC as CostBoostSVC
    from skewsvm.methods.ensembles.ensemble import EnsembleSVC as EnsembleSVC
    from skewsvm.methods.ensembles.rareboost import RareBoostSVC as RareBoostSVC
    from skewsvm.methods.ensembles.smote_ensemble import SMOTEEnsembleSVC as SMOTEEnsembleSVC
    from skewsvm.methods.ensembles.smoteboost import SMOTEBoostSVC as SMOTEBoostSVC
    from skewsvm.methods.ensembles.under_boost import UnderBoostSVC as UnderBoostSVC
    from skewsvm.methods.hybrids.hkme import HKMESVC as HKMESVC
    from skewsvm.methods.hybrids.sdc import SDCSVC as SDCSVC
    from skewsvm.methods.kernel_shaping.alignment import AlignmentSVC as AlignmentSVC
    from skewsvm.methods.kernel_shaping.cba import ClassBoundarySVC as ClassBoundarySVC
    from skewsvm.methods.kernel_shaping.kba import KernelBoundarySVC as KernelBoundarySVC
    from skewsvm.methods.one_class.extreme import ExtremeSVC as ExtremeSVC
    from skewsvm.methods.one_class.minority_only import OneClassSVC as OneClassSVC
    from skewsvm.methods.other_kernel_models.boosted_rvm import (
        BoostedRVMClassifier as BoostedRVMClassifier,
    )
    from skewsvm.methods.other_kernel_models.density_knn import (
        DensityKNNClassifier as DensityKNNClassifier,
    )
    from skewsvm.methods.other_kernel_models.neural_gas import (
        NeuralGasClassifier as NeuralGasClassifier,
    )
    from skewsvm.methods.other_kernel_models.ofs import OFSClassifier as OFSClassifier
    from skewsvm.methods.sampling.active import ActiveSVC as ActiveSVC
    from skewsvm.methods.sampling.focused import FocusedSampler as FocusedSampler
    from skewsvm.methods.sampling.focused import FocusedSVC as FocusedSVC
    from skewsvm.methods.sampling.genetic.classifier import GeneticSVC as GeneticSVC
    from skewsvm.methods.sampling.genetic.sampler import GeneticSampler as GeneticSampler
    from skewsvm.methods.sampling.oversample import OversampledSVC as OversampledSVC
    from skewsvm.methods.sampling.resampled import ResampledSVC as ResampledSVC
    from skewsvm.methods.sampling.rwo import RWOSVC as RWOSVC
    from skewsvm.methods.sampling.rwo import RWOSampler as RWOSampler
    from skewsvm.methods.sampling.smote import SMOTESVC as SMOTESVC
    from skewsvm.methods.sampling.support_cluster import SupportClusterSVC as SupportClusterSVC
    from skewsvm.methods.sampling.undersample import UndersampledSVC as UndersampledSVC
    from skewsvm.methods.svc import SVC as SVC
    from skewsvm.registry import METHODS as METHODS
    from skewsvm.registry import make as make
    from skewsvm.report.boundary import plot_decision_boundary as plot_decision_boundary
    from skewsvm.report.compare import compare as compare
    from skewsvm.report.result import ComparisonResult as ComparisonResult
    from skewsvm.report.search_progress import plot_search_progress as plot_search_progress
    from skewsvm.selection.auto import AutoSVC as AutoSVC
    from skewsvm.selection.search import KernelSearchCV as KernelSearchCV
    from skewsvm.storage.model_file import load as load
    from skewsvm.storage.model_file import save as save
    from skewsvm.tables.example_data import load_example as load_example
    from skewsvm.tables.model import TableModel as TableModel

__version__ = "0.1.0"

_HOMES = {
    "ActiveSVC": "methods.sampling.active",
    "AdaCostSVC": "methods.ensembles.adacost",
    "AlignmentSVC": "methods.kernel_shaping.alignment",
    "ApproximateSVC": "methods.approximate",
    "AutoSVC": "selection.auto",
    "BoostedRVMClassifier": "methods.other_kernel_models.boosted_rvm",
    "ClassBoundarySVC": "methods.kernel_shaping.cba",
    "ComparisonResult": "report.result",
    "CostBoostSVC": "methods.ensembles.cost_boost",
    "CostSensitiveSVC": "methods.costs.dec",
    "DensityKNNClassifier": "methods.other_kernel_models.density_knn",
    "EnsembleSVC": "methods.ensembles.ensemble",
    "ExtremeSVC": "methods.one_class.extreme",
    "FocusedSVC": "methods.sampling.focused",
    "FocusedSampler": "methods.sampling.focused",
    "FuzzyCILSVC": "methods.costs.fuzzy_cil",
    "FuzzySVC": "methods.costs.fuzzy",
    "GeneticSVC": "methods.sampling.genetic.classifier",
    "GeneticSampler": "methods.sampling.genetic.sampler",
    "HKMESVC": "methods.hybrids.hkme",
    "InputError": "errors",
    "KernelBoundarySVC": "methods.kernel_shaping.kba",
    "KernelSearchCV": "selection.search",
    "METHODS": "registry",
    "MarginCalibratedSVC": "methods.costs.margin",
    "NeuralGasClassifier": "methods.other_kernel_models.neural_gas",
    "OFSClassifier": "methods.other_kernel_models.ofs",
    "OneClassSVC": "methods.one_class.minority_only",
    "OversampledSVC": "methods.sampling.oversample",
    "RWOSVC": "methods.sampling.rwo",
    "RWOSampler": "methods.sampling.rwo",
    "RareBoostSVC": "methods.ensembles.rareboost",
    "ResampledSVC": "methods.sampling.resampled",
    "SDCSVC": "methods.hybrids.sdc",
    "SMOTEBoostSVC": "methods.ensembles.smoteboost",
    "SMOTEEnsembleSVC": "methods.ensembles.smote_ensemble",
    "SMOTESVC": "methods.sampling.smote",
    "SVC": "methods.svc",
    "SkewSVMWarning": "errors",
    "SupportClusterSVC": "methods.sampling.support_cluster",
    "TableModel": "tables.model",
    "UnderBoostSVC": "methods.ensembles.under_boost",
    "UndersampledSVC": "methods.sampling.undersample",
    "ZSVC": "methods.costs.z",
    "compare": "report.compare",
    "load": "storage.model_file",
    "load_example": "tables.example_data",
    "make": "registry",
    "plot_decision_boundary": "report.boundary",
    "plot_search_progress": "report.search_progress",
    "save": "storage.model_file",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'skewsvm' has no attribute {name!r}")
    return getattr(import_module(f"skewsvm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
