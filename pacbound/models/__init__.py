"""Array code: divergences, ensembles, regression and networks."""
