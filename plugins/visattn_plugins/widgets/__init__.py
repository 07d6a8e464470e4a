"""Widgets that every dock shares."""
