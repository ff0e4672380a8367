"""Plots, videos and pages."""
