"""Bags, track tables and videos as stamped objects and frames."""
