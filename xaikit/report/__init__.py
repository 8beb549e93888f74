"""From a result to HTML and to the terminal. Nothing is computed here."""
