"""Training sets: datasets whose rows come from a query over other datasets."""
