"""Words for a score on the scale from 0 (a random answer) to 1 (the best possible one)."""

GOOD, FAIR = 0.8, 0.5


def grade(score: float) -> str:
    return "good" if score >= GOOD else "fair" if score >= FAIR else "poor"
