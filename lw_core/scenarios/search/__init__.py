"""A search: a budget of runs, each chosen from the results so far, to find where a driver begins to fail."""
