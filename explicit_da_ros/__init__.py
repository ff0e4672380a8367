"""Lane-change and collision prediction for ROS 2."""
