"""From a user's model, whichever library made it, to a `BlackBox`."""
