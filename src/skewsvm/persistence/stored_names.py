"""Every class that a model file may hold: its stored name, and where it lives today.

A stored name never changes. A class may move or be renamed if its entry here follows it.
"""

_ESTIMATORS = {
    "ActiveSVC": "methods.sampling.active:ActiveSVC",
    "AdaCostSVC": "methods.ensembles.adacost:AdaCostSVC",
    "AlignmentSVC": "methods.kernel_shaping.alignment:AlignmentSVC",
    "ApproximateSVC": "methods.approximate:ApproximateSVC",
    "AutoSVC": "methods.auto.classifier:AutoSVC",
    "BoostedRVMClassifier": "methods.other_kernel_models.boosted_rvm:BoostedRVMClassifier",
    "ClassBoundarySVC": "methods.kernel_shaping.cba:ClassBoundarySVC",
    "CostBoostSVC": "methods.ensembles.cost_boost:CostBoostSVC",
    "CostSensitiveSVC": "methods.costs.dec:CostSensitiveSVC",
    "DensityKNNClassifier": "methods.other_kernel_models.density_knn:DensityKNNClassifier",
    "EnsembleSVC": "methods.ensembles.ensemble:EnsembleSVC",
    "ExtremeSVC": "methods.one_class.extreme:ExtremeSVC",
    "FocusedSVC": "methods.sampling.focused:FocusedSVC",
    "FocusedSampler": "methods.sampling.focused:FocusedSampler",
    "FuzzyCILSVC": "methods.costs.fuzzy_cil:FuzzyCILSVC",
    "FuzzySVC": "methods.costs.fuzzy:FuzzySVC",
    "GeneticSVC": "methods.sampling.genetic.classifier:GeneticSVC",
    "GeneticSampler": "methods.sampling.genetic.sampler:GeneticSampler",
    "HKMESVC": "methods.hybrids.hkme:HKMESVC",
    "KernelBoundarySVC": "methods.kernel_shaping.kba:KernelBoundarySVC",
    "KernelSearchCV": "model_selection.kernel_search:KernelSearchCV",
    "MarginCalibratedSVC": "methods.costs.margin:MarginCalibratedSVC",
    "NeuralGasClassifier": "methods.other_kernel_models.neural_gas:NeuralGasClassifier",
    "OFSClassifier": "methods.other_kernel_models.ofs:OFSClassifier",
    "OneClassSVC": "methods.one_class.minority_only:OneClassSVC",
    "OversampledSVC": "methods.sampling.oversample:OversampledSVC",
    "RWOSVC": "methods.sampling.rwo:RWOSVC",
    "RWOSampler": "methods.sampling.rwo:RWOSampler",
    "RareBoostSVC": "methods.ensembles.rareboost:RareBoostSVC",
    "ResampledSVC": "methods.sampling.resampled:ResampledSVC",
    "SDCSVC": "methods.hybrids.sdc:SDCSVC",
    "SMOTEBoostSVC": "methods.ensembles.smoteboost:SMOTEBoostSVC",
    "SMOTEEnsembleSVC": "methods.ensembles.smote_ensemble:SMOTEEnsembleSVC",
    "SMOTESVC": "methods.sampling.smote:SMOTESVC",
    "SVC": "methods.svc:SVC",
    "SupportClusterSVC": "methods.sampling.support_cluster:SupportClusterSVC",
    "UnderBoostSVC": "methods.ensembles.under_boost:UnderBoostSVC",
    "UndersampledSVC": "methods.sampling.undersample:UndersampledSVC",
    "ZSVC": "methods.costs.z:ZSVC",
}
_FITTED_FORMS = {
    "Kernel": "core.kernels:Kernel",
    "Centres": "core.forms:Centres",
    "Expansion": "core.forms:Expansion",
    "Machine": "methods.pairs:Machine",
    "Vote": "methods.ensembles.vote:Vote",
    "Stretch": "methods.kernel_shaping.stretch:Stretch",
    "StretchedExpansion": "methods.kernel_shaping.stretch:StretchedExpansion",
    "NeighbourVote": "methods.other_kernel_models.density_knn:NeighbourVote",
    "Fusion": "methods.hybrids.fusion:Fusion",
    "Prototypes": "methods.other_kernel_models.neural_gas:Prototypes",
    "Blend": "methods.auto.blend:Blend",
    "BlendPart": "methods.auto.blend:BlendPart",
    "ScaledColumns": "methods.auto.blend:ScaledColumns",
    "MixedColumns": "methods.auto.blend:MixedColumns",
    "CurvedColumns": "methods.auto.blend:CurvedColumns",
}
_TABLE_PARTS = {
    "TableModel": "table_model.model:TableModel",
    "Preprocessor": "preprocessing.one_hot:Preprocessor",
    "Decision": "scoring.decision:Decision",
    "Goal": "scoring.goals:Goal",
    "Target": "preprocessing.labels:Target",
    "Origin": "io.options:Origin",
    "Column": "preprocessing.columns:Column",
    "NotSaved": "persistence.classes:NotSaved",
}

STORED_CLASSES = {**_ESTIMATORS, **_FITTED_FORMS, **_TABLE_PARTS}

#: By stored class, the fields that have been renamed: from the stored name to today's.
RENAMED_FIELDS = {"Centres": {"names": "sample_indices"}}
