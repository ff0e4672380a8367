# Appended to the virtual environment's `activate`.
export AMENT_PREFIX_PATH="$VIRTUAL_ENV"
# DDS multicasts by default. Stay on this machine, so that no brake command reaches a real vehicle.
export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
