"""Ask AutoSVC to find 80% of the rare cases, and check that on rows that it has not seen."""

from sklearn.metrics import classification_report
from sklearn.model_selection import train_test_split

import skewsvm

X, y = skewsvm.load_example("yeast4")
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.4, stratify=y, random_state=0)

model = skewsvm.AutoSVC(goal="recall>=0.8", random_state=0).fit(X_train, y_train)

# With only 20 rare test rows, expect the recall here to stray from the goal by 0.1 or more.
print(classification_report(y_test, model.predict(X_test)))

rare = list(model.classes_).index("positive")
ranked = X_test.assign(probability=model.predict_proba(X_test)[:, rare], actual=y_test)
print("The rows to look at first:")
print(ranked.nlargest(5, "probability")[["probability", "actual"]].round(2))
