"""A white box as code, as mathematics, and as a report's data."""
