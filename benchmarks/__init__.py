"""Benchmarks of speed, accuracy and the GPU."""
