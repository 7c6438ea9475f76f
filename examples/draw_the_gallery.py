"""Draw what each family of methods does to the plain SVM's boundary, one picture a family."""

from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.datasets import make_moons
from sklearn.preprocessing import scale

import skewsvm

FAMILIES = {
    "baseline": ("plain", "auto"),
    "costs": ("dec", "z", "fuzzy-cil"),
    "sampling": ("undersample", "smote", "genetic"),
    "ensembles": ("ensemble", "under-boost", "smoteboost"),
    "one-class": ("one-class", "extreme"),
    "kernel-shaping": ("cba", "kba", "alignment"),
    "hybrids": ("sdc", "hkme"),
    "other-kernel-models": ("ofs", "neural-gas", "density-knn"),
}

X, y = make_moons((400, 25), noise=0.28, random_state=0)
X = scale(X)
Path("gallery").mkdir(exist_ok=True)
for family, names in FAMILIES.items():
    figure, axes = plt.subplots(
        1, len(names), figsize=(3.8 * len(names), 3.6), layout="constrained"
    )
    for ax, name in zip(axes, names, strict=True):
        model = skewsvm.make(name)
        if "random_state" in model.get_params():
            model.set_params(random_state=2)
        skewsvm.plot_decision_boundary(model.fit(X, y), X, y, ax=ax)
        ax.set(title=name, xlabel="", ylabel="", xticks=[], yticks=[])
        ax.get_legend().remove()
    figure.savefig(f"gallery/{family}.png", dpi=80)
    plt.close(figure)
print(f"Wrote {len(FAMILIES)} pictures in gallery/")
