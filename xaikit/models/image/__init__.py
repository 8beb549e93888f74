"""A black box on images, and the surrogate that spares calls of it."""
