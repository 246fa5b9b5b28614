"""Short training runs and trials that each take one thing away."""
