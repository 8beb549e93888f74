"""Grammars and knowledge files, which say what the search may build."""
