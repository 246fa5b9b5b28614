"""OpenDRIVE and OpenStreetMap maps, read through SUMO. Import and the training corpus share this code."""
