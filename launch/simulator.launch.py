"""The closed loop on the embedded simulator, which stands in for CARLA and its bridge."""

from launch import Action, LaunchDescription

from explicit_da_ros.nodes import launching

ARGUMENTS = {
    **launching.CONTROL,
    "map_file": ("", "OpenDRIVE map to drive on, in place of the generated one."),
    "scenario": ("", "A scripted scenario such as cut_in:7, in place of free traffic."),
    "seed": ("", "Seed of free traffic and its look."),
}


def build(values: launching.Values) -> list[Action]:
    parameters = {
        "use_sim_time": False,  # it is the clock
        "role_name": values["role"],
        "map_file": values["map_file"],
        "scenario": values["scenario"],
        "seed": values["seed"] and int(values["seed"]),
        "synchronous_mode_wait_for_vehicle_control_command": launching.flag(values, "control"),
    }
    simulator = launching.node("simulator_node", values, parameters)
    return [simulator, *launching.predictors(values), *launching.controllers(values)]


def generate_launch_description() -> LaunchDescription:
    return launching.description(ARGUMENTS, build)
