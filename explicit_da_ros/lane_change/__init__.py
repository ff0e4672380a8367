"""Lane-change prediction from tracked positions."""
