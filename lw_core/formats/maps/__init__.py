"""A place on a map as a scene, and the networks that SUMO builds from OpenStreetMap and for the training corpus."""
