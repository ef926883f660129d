"""From weights, ensembles and training data to records. These commands load numpy."""
