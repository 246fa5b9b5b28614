"""The LatentWorld Editor window."""
