"""For tables that hide no law: a sum of curves, effects of categories, and pairs of those."""
