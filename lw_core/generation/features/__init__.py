"""Feature diffusion (G_F) and the VAE: from latents to Gaussians and voxels."""
