"""How a feature is removed. Each imputer makes a game from a case."""
