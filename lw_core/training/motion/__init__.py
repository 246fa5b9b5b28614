"""Training G_M in closed loop: it drives, and a teacher says what it should have planned."""
