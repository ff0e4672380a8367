"""Explicit domain adaptation (Scheel et al.) for any task."""
