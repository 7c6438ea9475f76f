"""The ordinary SVM, exact and approximate, with scikit-learn's interface."""
