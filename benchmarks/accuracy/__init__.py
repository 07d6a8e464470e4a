"""Accuracy on real data, one program a topic."""
