"""Shapley values of a model, where a feature is either kept or replaced by a background value."""
