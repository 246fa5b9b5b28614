"""Layout diffusion (G_L): which objects, background latents and actors a scene has, and where."""
