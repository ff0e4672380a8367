"""Clients of a CARLA server, through its Python API."""
