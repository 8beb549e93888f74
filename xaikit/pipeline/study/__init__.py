"""Studies: data sets × models × explainers × seeds."""
