"""The search for a hard law, among formulas whose exponents are fitted and not evolved."""
