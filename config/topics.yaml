# Each node's topics, mapped to the names that the CARLA bridge and the other nodes use.
# The launch files and the demo both read this file. {role} is the ego vehicle's role name.
lane_change_node:
  ~/input/objects: /carla/{role}/objects
  ~/input/map: /carla/map
collision_node:
  ~/input/image: /carla/{role}/rgb_front/image
driver_node:
  ~/input/odometry: /carla/{role}/odometry
  ~/input/map: /carla/map
brake_node:
  ~/input/command: /driver_node/output/command
  ~/input/warning: /collision_node/output/warning
  ~/input/decisions: /lane_change_node/output/decisions
  ~/input/odometry: /carla/{role}/odometry
  ~/input/map: /carla/map
  ~/output/command: /carla/{role}/vehicle_control_cmd
