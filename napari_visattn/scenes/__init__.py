"""Scene classifiers, suggestions, episodes and the label store."""
