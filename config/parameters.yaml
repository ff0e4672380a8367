# Written by `python -m scripts.write_parameters` from the nodes' declarations.

lane_change_node:
  ros__parameters:
    # Model bundle folder; empty for the shipped model.
    model: ""
    # cpu runs ONNX Runtime; cuda or cuda:N runs the torch modules.
    device: "cpu"
    # CPU threads for the network.
    threads: 1
    # QoS of the input. A best-effort publisher needs best_effort.
    reliability: "reliable"
    # QoS history of the input and outputs, in messages.
    queue_depth: 10
    # Wall seconds that an input may queue before a newer one replaces it.
    max_wait: 2.0
    # The bridge's ObjectArray, or Autoware's TrackedObjects.
    objects_type: "object_array"
    # OpenDRIVE or Lanelet2 file; if given, the map topic is not read.
    map_file: ""
    # The tf frame that the map is in.
    map_frame: "map"

collision_node:
  ros__parameters:
    # Model bundle folder; empty for the shipped model.
    model: ""
    # cpu runs ONNX Runtime; cuda or cuda:N runs the torch modules.
    device: "cpu"
    # CPU threads for the network.
    threads: 1
    # QoS of the input. A best-effort publisher needs best_effort.
    reliability: "reliable"
    # QoS history of the input and outputs, in messages.
    queue_depth: 10
    # Wall seconds that an input may queue before a newer one replaces it.
    max_wait: 0.25
    # Whether the input topic carries Image or CompressedImage.
    image_transport: "raw"

driver_node:
  ros__parameters:
    # Set speed, m/s.
    speed: 20.0
    # The driver slows down for curves to stay below this, m/s².
    lateral_acceleration: 3.0
    # How far ahead the steering aims, s.
    look_ahead: 0.6
    # The vehicle's wheelbase, m.
    wheelbase: 2.9
    # Wheel angle at full steer, rad.
    max_steer: 1.22
    # OpenDRIVE or Lanelet2 file; if given, the map topic is not read.
    map_file: ""
    # The frame that the map and the odometry are in.
    map_frame: "map"
    # QoS of the odometry. A best-effort publisher needs best_effort.
    reliability: "reliable"

brake_node:
  ros__parameters:
    # Act on collision warnings, and stop without them.
    use_collision: true
    # Act on lane-change decisions, and stop without them.
    use_lane_changes: true
    # Age at which an input is stale, s of stamps.
    stale_after: 0.5
    # How long a collision verdict or a lane may be missing, s.
    unknown_after: 3.0
    # Collision probability above which the car slows ahead of a warning; 1 is never.
    caution: 0.4
    # The slowing outlasts that probability by this, s.
    caution_time: 0.8
    # Collision probability from which a warning brings the full brake at once.
    certainty: 0.95
    # A less certain warning brings it after this long above 0.8, s.
    confirm_time: 0.4
    # From this speed, 0.1 s above 0.8 brings it, even with no warning, m/s.
    urgent_speed: 16.0
    # Full braking outlasts the warning by this, s.
    release_time: 2.0
    # Gentle braking then goes on for this, s.
    hold_time: 4.0
    # Distance to keep behind a vehicle that cuts in, s.
    time_gap: 1.0
    # How long a vehicle that cut in is assumed to keep its speed, s.
    cut_in_memory: 5.0
    # OpenDRIVE or Lanelet2 file; if given, the map topic is not read.
    map_file: ""
    # The frame that the map and the odometry are in.
    map_frame: "map"
    # QoS of the odometry. A best-effort publisher needs best_effort.
    reliability: "reliable"
    # Wall seconds to wait for a tick's inputs. The bridge waits 1 s at most.
    timeout: 0.7

simulator_node:
  ros__parameters:
    # The ego vehicle's role name.
    role_name: "ego_vehicle"
    # KIND:SEED, such as cut_in:7; empty for free driving among traffic.
    scenario: ""
    # OpenDRIVE file for free driving; empty for a generated highway.
    map_file: ""
    # Other vehicles in free driving.
    vehicles: 60
    # Speed limit in free driving, m/s; 0 is the map's own, or 25 on the highway.
    traffic_speed: 0.0
    # Seed of the traffic and the look in free driving.
    seed: 0
    # Simulated time of one tick, s.
    fixed_delta_seconds: 0.05
    # Whether each tick waits for a control command.
    synchronous_mode_wait_for_vehicle_control_command: true
    # Wall seconds after which that wait ends.
    command_timeout: 1.0
    # The most simulated seconds per wall second; 0 is no limit.
    real_time_factor: 1.0
    # Start paused, until /carla/control or a new scenario says play.
    paused: false
    # Camera image width, pixels.
    image_width: 800
    # Camera image height, pixels.
    image_height: 600
    # The camera's horizontal field of view, degrees.
    fov: 90.0

traffic_node:
  ros__parameters:
    # The CARLA server.
    host: "localhost"
    # Its port.
    port: 2000
    # Port of the Traffic Manager.
    manager_port: 8000
    # Traffic is added around this vehicle, once it exists.
    role_name: "ego_vehicle"
    # Number of vehicles.
    vehicles: 30
    # Seed of their models, places and speeds.
    seed: 0
    # The Traffic Manager's chance of a random lane change to each side.
    lane_change_percentage: 2.0
