"""The embedded simulator, its scenarios, and the CARLA clients."""
