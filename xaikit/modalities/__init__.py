"""The kinds of input. Each turns a model and its data into the case that explainers get."""
