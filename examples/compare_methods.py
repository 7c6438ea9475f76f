"""Compare a few methods on a raw table, save the report and the model, and score rows with it."""

import skewsvm

X, y = skewsvm.load_example("abalone9-18")  # seven number columns and one of text

result = skewsvm.compare(X, y, methods=["smote"], folds=3, inner_folds=3)
print(result)
print(result.to_frame()[["gmean", "sensitivity", "specificity", "average_precision"]].round(3))

print("Report:", result.save("abalone-skewsvm", overwrite=True))
result.plot_precision_recall().figure.savefig("precision-recall.png")

# The saved model carries its preprocessing, so it takes raw rows.
model = skewsvm.load("abalone-skewsvm/model.skew")
print("The first five rows:", model.predict(X.head()))
