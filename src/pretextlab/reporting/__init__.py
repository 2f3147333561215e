"""The summary of each kind of run, and its tables, figures and HTML report."""
