"""Lane following and braking decisions, free of ROS."""
