"""From a rough formula to a finished one: constants, thresholds and description length."""
