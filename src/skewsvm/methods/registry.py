"""Each method's name, class and search space."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pkgutil import resolve_name
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from skewsvm.errors import InputError

if TYPE_CHECKING:
    from skewsvm.methods.base.method import Method

Grid = dict[str, list[Any]] | list[dict[str, list[Any]]]

_ALL_C = tuple(2.0**power for power in range(-3, 10, 2))
_ALL_WIDTHS = (1 / 16, 1 / 4, 1.0, 4.0)
_FAMILIES = {
    "linear": "Not an SVM",
    "svc": "Baseline",
    "costs": "Costs and margins",
    "sampling": "Sampling",
    "ensembles": "Ensembles",
    "one_class": "One class",
    "kernel_shaping": "Kernel shaping",
    "hybrids": "Hybrids",
    "other_kernel_models": "Other kernel models",
    "auto": "Automatic",
}


@dataclass(frozen=True)
class MethodSpec:
    """One entry of `METHODS`.

    Attributes
    ----------
    name, family, summary : str
    space : callable
        Takes the number of standardised columns and returns the grid that `compare` searches.
    """

    name: str
    family: str
    _location: str  # of the class, below skewsvm.methods
    summary: str
    space: Callable[[int], Grid]

    @property
    def estimator(self) -> Any:
        """The scikit-learn classifier class."""
        return resolve_name(f"skewsvm.methods.{self._location}")

    @property
    def max_rows(self) -> int | None:
        """The most training rows that the method accepts, if it has a limit."""
        return self.estimator._max_rows


def _grid(
    C: tuple[float, ...] = _ALL_C, widths: tuple[float, ...] = _ALL_WIDTHS, **settings: list[Any]
) -> Callable[[int], Grid]:
    """A search space with gamma = width / columns; an empty tuple leaves that parameter out."""

    def space(columns: int) -> Grid:
        grid = {"C": list(C), "gamma": [width / columns for width in widths], **settings}
        return {name: values for name, values in grid.items() if values}

    return space


def _fuzzy_cil_space(columns: int) -> Grid:
    """The paper's six settings. A distance from a centre grows as the root of the columns."""
    betas = {"hyp": 0.5, "cen": columns**-0.5, "sph": columns**-0.5}
    grid: Any = _grid((1.0, 16.0), (1 / 16, 1 / 4, 1.0), decay=["exp", "lin"])(columns)
    return [{**grid, "distance": [distance], "beta": [beta]} for distance, beta in betas.items()]


def _method(name: str, location: str, summary: str, space: Callable[[int], Grid]) -> MethodSpec:
    return MethodSpec(name, _FAMILIES[location.partition(".")[0]], location, summary, space)


# Simplest first: where methods tie, the earlier one is chosen.
_ENTRIES = (
    _method(
        "logistic",
        "linear.logistic:LogisticClassifier",
        "A linear model with balanced class weights",
        _grid((0.01, 0.1, 1.0, 10.0), ()),
    ),
    _method("plain", "svc.exact:SVC", "The ordinary SVM, with no remedy", _grid()),
    _method("dec", "costs.dec:CostSensitiveSVC", "A miss costs more than a false alarm", _grid()),
    _method("z", "costs.z:ZSVC", "Scales up the minority's support vectors after the fit", _grid()),
    _method(
        "margin",
        "costs.margin:MarginCalibratedSVC",
        "Different costs, and a wider margin for the minority",
        _grid((0.5, 4.0, 32.0), (1 / 16, 1 / 4, 1.0), power=[0.0, 0.25, 0.5, 1.0]),
    ),
    _method(
        "fuzzy",
        "costs.fuzzy:FuzzySVC",
        "Rows that look like noise count less",
        _grid(
            (0.5, 4.0, 32.0, 256.0), (1 / 16, 1 / 4, 1.0), membership=["kernel-target", "neighbors"]
        ),
    ),
    _method(
        "fuzzy-cil",
        "costs.fuzzy:FuzzyCILSVC",
        "Different costs, and rows far from the boundary count less",
        _fuzzy_cil_space,
    ),
    _method(
        "undersample",
        "sampling.draws:UndersampledSVC",
        "Drops majority rows at random",
        _grid(),
    ),
    _method(
        "oversample",
        "sampling.draws:OversampledSVC",
        "Repeats minority rows at random",
        _grid(),
    ),
    _method("smote", "sampling.smote:SMOTESVC", "Adds rows between minority neighbours", _grid()),
    _method(
        "rwo",
        "sampling.rwo:RWOSVC",
        "Adds rows one random step from minority rows",
        _grid(C=(0.125, 0.5, 2.0, 8.0), widths=(1 / 16, 1 / 4, 1.0), ratio=[0.5, 1.0]),
    ),
    _method(
        "focused",
        "sampling.focused:FocusedSVC",
        "Balances only the rows near the boundary",
        _grid(C=(0.125, 0.5, 2.0, 8.0, 32.0), widths=(1 / 16, 1 / 4, 1.0), keep=[0.25, 0.5]),
    ),
    _method(
        "support-cluster",
        "sampling.support_cluster:SupportClusterSVC",
        "Clusters the majority and drops what is far from the boundary",
        _grid(C=(1.0, 16.0), widths=(1 / 4, 1.0), exact=[False], slack=[0.0, 0.3]),
    ),
    _method(
        "active",
        "sampling.active:ActiveSVC",
        "Takes in only the rows nearest its boundary",
        _grid(C=(0.5, 4.0, 32.0), widths=(1 / 4, 1.0), growth=[0.5], sweep=[True, False]),
    ),
    _method(
        "genetic",
        "sampling.genetic.classifier:GeneticSVC",
        "Evolves artificial rows beside the support vectors",
        _grid(C=(1.0, 16.0), widths=(1 / 16, 1 / 4, 1.0), population_size=[8], patience=[2]),
    ),
    _method(
        "ensemble",
        "ensembles.bagging:EnsembleSVC",
        "Several undersampled SVMs vote",
        _grid((0.5, 4.0, 32.0), (1 / 16, 1 / 4, 1.0), voting=["majority", "value"]),
    ),
    _method(
        "smote-ensemble",
        "ensembles.bagging:SMOTEEnsembleSVC",
        "SMOTE, then an SVM for each part of the majority",
        _grid((1.0, 8.0, 64.0), (1 / 4, 1.0), amount=[1.0, 3.0]),
    ),
    _method(
        "under-boost",
        "ensembles.under_boost:UnderBoostSVC",
        "Boosting that draws the hard majority rows",
        _grid((0.5, 4.0, 32.0), (1 / 4, 1.0), weight_cap=[3.0, 10.0]),
    ),
    _method(
        "cost-boost",
        "ensembles.cost_boost:CostBoostSVC",
        "Boosts cost-sensitive SVMs while G-mean gains",
        _grid((1.0, 8.0), (1 / 4, 1.0), error=["plain", "cost"], n_estimators=[6]),
    ),
    _method(
        "adacost",
        "ensembles.adacost:AdaCostSVC",
        "Boosting in which costly rows gain weight faster",
        _grid((1.0, 8.0), (1 / 4, 1.0), cost_scale=[1.0, 0.5], n_estimators=[6]),
    ),
    _method(
        "rareboost",
        "ensembles.rareboost:RareBoostSVC",
        "Boosting with a vote weight for each predicted class",
        _grid((1.0, 8.0), (1 / 4, 1.0), start=["balanced", "uniform"], n_estimators=[6]),
    ),
    _method(
        "smoteboost",
        "ensembles.smoteboost:SMOTEBoostSVC",
        "Boosting with fresh SMOTE rows in each round",
        _grid((1.0, 8.0), (1 / 4, 1.0), amount=[1.0, 3.0], voting=["soft"], n_estimators=[5]),
    ),
    _method(
        "one-class",
        "one_class.minority_only:OneClassSVC",
        "Encloses the minority and ignores the majority",
        _grid((), nu=[0.1, 0.5, 0.9], max_outside=[0.1, 0.2, 0.35]),
    ),
    _method(
        "extreme",
        "one_class.extreme:ExtremeSVC",
        "Majority errors cost nothing; a threshold is tuned afterwards",
        _grid((0.5, 2.0, 8.0)),
    ),
    _method(
        "cba",
        "kernel_shaping.conformal:ClassBoundarySVC",
        "Magnifies the kernel round the minority's support vectors",
        _grid((1.0, 8.0), (1 / 4, 1.0), eta=["cba", "act"]),
    ),
    _method(
        "kba",
        "kernel_shaping.conformal:KernelBoundarySVC",
        "Magnifies the kernel where the boundary ought to be",
        _grid((1.0, 8.0), (1 / 4, 1.0), beta=[0.5, 1.0]),
    ),
    _method(
        "alignment",
        "kernel_shaping.alignment:AlignmentSVC",
        "Reweights the kernel's eigenvectors to agree with the labels",
        _grid((1.0, 16.0), (1 / 2,), eigenvalue_cutoff=[0.003, 0.03]),
    ),
    _method(
        "sdc",
        "hybrids.sdc:SDCSVC",
        "SMOTE and different costs together",
        _grid((0.5, 4.0, 32.0, 256.0), (1 / 16, 1 / 4, 1.0), amount=[1.0, 4.0]),
    ),
    _method(
        "hkme",
        "hybrids.hkme:HKMESVC",
        "Fuses a balanced SVM with one that encloses the majority",
        _grid((1.0, 8.0, 64.0), (1 / 4, 1.0), fusion=["average", "template"]),
    ),
    _method(
        "ofs",
        "other_kernel_models.ofs:OFSClassifier",
        "A few kernel terms, chosen by leave-one-out accuracy",
        _grid((), (1 / 8, 1 / 2, 2.0), alpha=[1e-3, 1.0], max_centers=[300]),
    ),
    _method(
        "neural-gas",
        "other_kernel_models.neural_gas:NeuralGasClassifier",
        "The nearest of a few prototypes for each class",
        _grid((), (1 / 4, 1.0), n_prototypes=[1, 3, 8], n_epochs=[10]),
    ),
    _method(
        "density-knn",
        "other_kernel_models.density_knn:DensityKNNClassifier",
        "Neighbours count less where their class is dense",
        _grid((), (), n_neighbors=[5, 15, 45]),
    ),
    _method(
        "boosted-rvm",
        "other_kernel_models.boosted_rvm:BoostedRVMClassifier",
        "Boosts sparse Bayesian models of several widths",
        _grid((), (1 / 2,), max_centers=[15, 50], n_estimators=[5], max_iter=[15]),
    ),
    _method(
        "auto",
        "auto.classifier:AutoSVC",
        "Blends kernel machines that learn their own metric",
        _grid((), ()),
    ),
)

#: Every method by name, simplest first.
METHODS: Mapping[str, MethodSpec] = MappingProxyType({entry.name: entry for entry in _ENTRIES})

# The best ranked of several kinds; docs/choosing.md has the evidence.
DEFAULT_METHODS = (
    "plain",
    "dec",
    "z",
    "fuzzy-cil",
    "undersample",
    "oversample",
    "smote",
    "genetic",
    "sdc",
    "auto",
)


def find(name: str) -> MethodSpec:
    if name not in METHODS:
        close = get_close_matches(str(name).lower(), METHODS, n=1)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        raise InputError(f"Unknown method {name!r}. {hint}The methods are: {', '.join(METHODS)}.")
    return METHODS[name]


def make(name: str, **params: Any) -> "Method":
    """Return a new, unfitted estimator for a method of `METHODS`.

    Examples
    --------
    >>> from skewsvm import make
    >>> make("dec", C=10)
    CostSensitiveSVC(C=10)
    """
    model = find(name).estimator()
    known = model.get_params()
    for key in params:
        if key.split("__")[0] not in known:
            raise InputError(
                f"Method {name!r} has no parameter {key!r}. It has: {', '.join(known)}."
            )
    return model.set_params(**params)
