"""The baselines of a comparison. They explain any kind of input."""
