"""Layout diffusion for the background: objects beside a known network, or else latents a cell at a time."""
