"""Training scenes for the collision predictor: conflicts, their harmless twins, and ordinary traffic."""
