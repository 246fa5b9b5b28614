"""Sweeps: one template over scenes, parameter ranges and seeds."""
