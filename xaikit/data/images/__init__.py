"""Images: reading pictures and annotations, regions, and the built-in sets."""
