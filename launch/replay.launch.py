"""A bag played into both predictors. The launch ends with the bag."""

from launch import Action, LaunchDescription
from launch.actions import ExecuteProcess, Shutdown, TimerAction
from launch_ros.substitutions import ExecutableInPackage

from explicit_da_ros.errors import InputError
from explicit_da_ros.nodes import launching

ARGUMENTS = {
    "bag": ("", "The bag to play; required."),
    "rate": ("1.0", "Speed, as a multiple of the recorded one."),
    "loop": ("false", "Start again at the end."),
}


def build(values: launching.Values) -> list[Action]:
    if not values["bag"]:
        raise InputError("name the bag to play: bag:=PATH")
    program = ExecutableInPackage("explicit-da", launching.PACKAGE)
    command = [launching.INTERPRETER, program, "play", "--rate", values["rate"]]
    command += ["--wait", "120", "--wait-for", "lane_change_node", "--wait-for", "collision_node"]
    command += ["--loop"] * launching.flag(values, "loop") + ["--", values["bag"]]
    finish = TimerAction(period=2.0, actions=[Shutdown()])  # time for the last answers
    return [*launching.predictors(values), ExecuteProcess(cmd=command, output="screen", on_exit=[finish])]


def generate_launch_description() -> LaunchDescription:
    return launching.description(ARGUMENTS, build)
