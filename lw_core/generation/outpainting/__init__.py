"""Outpainting: the world grows wherever the ego is about to see."""
