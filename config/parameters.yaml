lane_change_node:
  ros__parameters:
    device: cpu
