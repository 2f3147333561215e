"""From a partly labelled data set to predictions, and to the rows to label next."""
