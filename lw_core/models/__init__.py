"""The trained networks, their tensors and their one sampler."""
