"""The black box that explainers call, the stock models, and compiled forms of common ones."""
