"""Indexed video, image collections, thumbnails and video writing."""
