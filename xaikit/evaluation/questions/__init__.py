"""The three questions that an explanation may answer, each scored from 0 (random) to 1 (best possible)."""
