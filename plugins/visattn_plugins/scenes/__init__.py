"""Layers and docks for browsing and labelling image collections."""
