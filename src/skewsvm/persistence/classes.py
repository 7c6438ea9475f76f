"""Between classes and the names that a model file stores them under.

A stored name never changes. A class may move or be renamed if its entry here follows it.
"""

import dataclasses
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from skewsvm.errors import InputError
from skewsvm.methods.registry import METHODS

# These are public, so their own names never change either.
_ESTIMATORS = {
    **{m._location.partition(":")[2]: f"methods.{m._location}" for m in METHODS.values()},
    "ApproximateSVC": "methods.svc.approximate:ApproximateSVC",
    "FocusedSampler": "methods.sampling.focused:FocusedSampler",
    "GeneticSampler": "methods.sampling.genetic.sampler:GeneticSampler",
    "KernelSearchCV": "model_selection.kernel_search:KernelSearchCV",
    "RWOSampler": "methods.sampling.rwo:RWOSampler",
    "ResampledSVC": "methods.sampling.resampled:ResampledSVC",
}
_FITTED_FORMS = {
    "Kernel": "core.kernels:Kernel",
    "FrameKernel": "methods.base.frame_kernel:FrameKernel",
    "Centres": "core.forms:Centres",
    "Expansion": "core.forms:Expansion",
    "Linear": "methods.linear.logistic:Linear",
    "Machine": "methods.base.pairs:Machine",
    "Vote": "methods.ensembles.vote:Vote",
    "Stretch": "methods.kernel_shaping.stretch:Stretch",
    "StretchedExpansion": "methods.kernel_shaping.stretch:StretchedExpansion",
    "NeighbourVote": "methods.other_kernel_models.density_knn:NeighbourVote",
    "Fusion": "methods.hybrids.hkme:Fusion",
    "Prototypes": "methods.other_kernel_models.neural_gas:Prototypes",
    "Blend": "methods.auto.blend:Blend",
    "BlendPart": "methods.auto.blend:BlendPart",
    "ClassBlend": "methods.auto.blend:ClassBlend",
    "ChosenColumns": "methods.auto.blend:ChosenColumns",
    "ScaledColumns": "methods.auto.blend:ScaledColumns",
    "MixedColumns": "methods.auto.blend:MixedColumns",
    "CurvedColumns": "methods.auto.blend:CurvedColumns",
    "RampProducts": "methods.auto.blend:RampProducts",
    "ChainedColumns": "methods.auto.blend:ChainedColumns",
}
_TABLE_PARTS = {
    "TableModel": "table_model.model:TableModel",
    "Card": "table_model.card:Card",
    "HeldOutFigures": "table_model.card:HeldOutFigures",
    "HistoryEncoder": "history.encoder:HistoryEncoder",
    "TableEncoder": "tables.encoder:TableEncoder",
    "Numbers": "tables.encodings:Numbers",
    "MissingFlags": "tables.encodings:MissingFlags",
    "Lookup": "tables.encodings:Lookup",
    "Crossing": "tables.encodings:Crossing",
    "Span": "tables.encodings:Span",
    "Seconds": "tables.factors:Seconds",
    "Words": "tables.encodings:Words",
    "Levels": "tables.factors:Levels",
    "Bins": "tables.factors:Bins",
    "DatePart": "tables.factors:DatePart",
    "Profile": "tables.profile:Profile",
    "NumberProfiles": "tables.profile:NumberProfiles",
    "LevelProfile": "tables.profile:LevelProfile",
    "TextProfile": "tables.profile:TextProfile",
    "Preprocessor": "tables.legacy:Preprocessor",
    "Background": "inspection.background:Background",
    "Decision": "decision.rule:Decision",
    "ClassDecision": "decision.classes:ClassDecision",
    "Goal": "decision.goals:Goal",
    "Target": "tables.labels:Target",
    "Origin": "tables.options:Origin",
    "Column": "tables.columns:Column",
    "NotSaved": "persistence.classes:NotSaved",
}
_HISTORY_PARTS = {
    "History": "history.state:History",
    "SavedHistory": "history.state:SavedHistory",
    "SavedLedger": "history.state:SavedLedger",
    "HistoryPlan": "history.plan:HistoryPlan",
    "HistoryColumn": "history.plan:HistoryColumn",
}

STORED_CLASSES = {**_ESTIMATORS, **_FITTED_FORMS, **_TABLE_PARTS, **_HISTORY_PARTS}

#: By stored class, the fields that have been renamed: from the stored name to today's.
RENAMED_FIELDS = {"Centres": {"names": "sample_indices"}}


_NAMES = {f"skewsvm.{location}": name for name, location in STORED_CLASSES.items()}


@dataclass(frozen=True)
class NotSaved:
    """Stands for foreign code that only `fit` or `score` used: a sampler, splitter or scorer."""

    description: str

    def __call__(self, *_: Any, **__: Any) -> None:
        raise InputError(f"A model file holds no code, so {self.description} must be set again.")


def find_class(name: str) -> type | None:
    """The class stored under this name. A file never chooses which module is imported."""
    return resolve_name(f"skewsvm.{STORED_CLASSES[name]}") if name in STORED_CLASSES else None


def stored_name(cls: type) -> str | None:
    """None for a class that a file may not hold, such as a subclass of one that it may."""
    return _NAMES.get(f"{cls.__module__}:{cls.__qualname__}")


def is_record(cls: type) -> bool:
    """Whether the class is a frozen dataclass or a named tuple."""
    if dataclasses.is_dataclass(cls):
        return cls.__dataclass_params__.frozen  # type: ignore[attr-defined]
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def record_fields(cls: Any) -> dict[str, str]:
    """A record's fields, from the stored name of each to today's."""
    if dataclasses.is_dataclass(cls):
        fields = [field.name for field in dataclasses.fields(cls) if field.init]
    else:
        fields = cls._fields
    stored = {new: old for old, new in RENAMED_FIELDS.get(stored_name(cls) or "", {}).items()}
    return {stored.get(field, field): field for field in fields}


def is_state(name: str) -> bool:
    """Whether an attribute is part of what fitting leaves behind."""
    return name == "_machines" or (name.endswith("_") and not name.startswith("_"))
