"""The parts of `xaikit.explain_file`."""
