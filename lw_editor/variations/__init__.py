"""Sweeps and searches in the window: what is varied, the run, and its results."""
