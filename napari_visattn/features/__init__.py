"""Image features that both halves use."""
