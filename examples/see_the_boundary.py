"""Draw how SMOTE and the genetic oversampler move the plain SVM's boundary."""

import matplotlib.pyplot as plt
from sklearn.datasets import make_moons

import skewsvm

X, y = make_moons((400, 25), noise=0.28, random_state=0)
models = {
    "Plain SVM": skewsvm.SVC(),
    "SMOTE": skewsvm.SMOTESVC(random_state=0),
    "Genetic oversampling": skewsvm.GeneticSVC(random_state=2),
}

figure, axes = plt.subplots(2, 2, figsize=(11, 9), layout="constrained")
for ax, (title, model) in zip(axes.flat, models.items(), strict=False):
    skewsvm.plot_decision_boundary(model.fit(X, y), X, y, ax=ax).set_title(title)
skewsvm.plot_search_progress(models["Genetic oversampling"], ax=axes[1, 1])

figure.savefig("boundaries.png")
print("Wrote boundaries.png")
