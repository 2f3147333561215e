"""`fit` and `suggest` for data in memory, by scikit-learn's conventions."""
