"""Scripted drives for training the collision predictor: conflicts, their harmless twins, and ordinary traffic."""
