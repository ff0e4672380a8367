"""Wire layouts of the message types that a plain ROS 2 installation lacks.

They serve to generate those packages where ROS is not installed, and to write bags. Importing this
module needs only the standard library.
"""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

OBJECT_ARRAY = "derived_object_msgs/msg/ObjectArray"
TRACKED_OBJECTS = "autoware_perception_msgs/msg/TrackedObjects"
IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
DETECTIONS = "vision_msgs/msg/Detection3DArray"
CLASSIFICATION = "vision_msgs/msg/Classification"
COLLISION_EVENT = "carla_msgs/msg/CarlaCollisionEvent"
WORLD_INFO = "carla_msgs/msg/CarlaWorldInfo"
STRING = "std_msgs/msg/String"
TF = "tf2_msgs/msg/TFMessage"

DEFINITIONS = {
    OBJECT_ARRAY: """\
std_msgs/Header header
derived_object_msgs/Object[] objects
""",
    "derived_object_msgs/msg/Object": """\
uint8 OBJECT_DETECTED=0
uint8 OBJECT_TRACKED=1
uint8 CLASSIFICATION_UNKNOWN=0
uint8 CLASSIFICATION_UNKNOWN_SMALL=1
uint8 CLASSIFICATION_UNKNOWN_MEDIUM=2
uint8 CLASSIFICATION_UNKNOWN_BIG=3
uint8 CLASSIFICATION_PEDESTRIAN=4
uint8 CLASSIFICATION_BIKE=5
uint8 CLASSIFICATION_CAR=6
uint8 CLASSIFICATION_TRUCK=7
uint8 CLASSIFICATION_MOTORCYCLE=8
uint8 CLASSIFICATION_OTHER_VEHICLE=9
uint8 CLASSIFICATION_BARRIER=10
uint8 CLASSIFICATION_SIGN=11
std_msgs/Header header
uint32 id
uint8 detection_level
bool object_classified
geometry_msgs/Pose pose
geometry_msgs/Twist twist
geometry_msgs/Accel accel
geometry_msgs/Polygon polygon
shape_msgs/SolidPrimitive shape
uint8 classification
uint8 classification_certainty
uint32 classification_age
""",
    DETECTIONS: """\
std_msgs/Header header
vision_msgs/Detection3D[] detections
""",
    "vision_msgs/msg/Detection3D": """\
std_msgs/Header header
vision_msgs/ObjectHypothesisWithPose[] results
vision_msgs/BoundingBox3D bbox
string id
""",
    "vision_msgs/msg/ObjectHypothesisWithPose": """\
vision_msgs/ObjectHypothesis hypothesis
geometry_msgs/PoseWithCovariance pose
""",
    "vision_msgs/msg/ObjectHypothesis": """\
string class_id
float64 score
""",
    "vision_msgs/msg/BoundingBox3D": """\
geometry_msgs/Pose center
geometry_msgs/Vector3 size
""",
    CLASSIFICATION: """\
std_msgs/Header header
vision_msgs/ObjectHypothesis[] results
""",
    "carla_msgs/msg/CarlaStatus": """\
uint64 frame
float32 fixed_delta_seconds
bool synchronous_mode
bool synchronous_mode_running
""",
    "carla_msgs/msg/CarlaControl": """\
int8 PLAY=0
int8 PAUSE=1
int8 STEP_ONCE=2
int8 command
""",
    WORLD_INFO: """\
string map_name
string opendrive
""",
    COLLISION_EVENT: """\
std_msgs/Header header
uint32 other_actor_id
geometry_msgs/Vector3 normal_impulse
""",
    "carla_msgs/msg/CarlaEgoVehicleControl": """\
std_msgs/Header header
float32 throttle
float32 steer
float32 brake
bool hand_brake
bool reverse
int32 gear
bool manual_gear_shift
""",
    "carla_msgs/msg/CarlaEgoVehicleStatus": """\
std_msgs/Header header
float32 velocity
geometry_msgs/Accel acceleration
geometry_msgs/Quaternion orientation
carla_msgs/CarlaEgoVehicleControl control
""",
    TRACKED_OBJECTS: """\
std_msgs/Header header
autoware_perception_msgs/TrackedObject[] objects
""",
    "autoware_perception_msgs/msg/TrackedObject": """\
unique_identifier_msgs/UUID object_id
float32 existence_probability
autoware_perception_msgs/ObjectClassification[] classification
autoware_perception_msgs/TrackedObjectKinematics kinematics
autoware_perception_msgs/Shape shape
""",
    "autoware_perception_msgs/msg/TrackedObjectKinematics": """\
uint8 UNAVAILABLE=0
uint8 SIGN_UNKNOWN=1
uint8 AVAILABLE=2
geometry_msgs/PoseWithCovariance pose_with_covariance
geometry_msgs/TwistWithCovariance twist_with_covariance
geometry_msgs/AccelWithCovariance acceleration_with_covariance
uint8 orientation_availability
bool is_stationary
""",
    "autoware_perception_msgs/msg/ObjectClassification": """\
uint8 UNKNOWN=0
uint8 CAR=1
uint8 TRUCK=2
uint8 BUS=3
uint8 TRAILER=4
uint8 MOTORCYCLE=5
uint8 BICYCLE=6
uint8 PEDESTRIAN=7
uint8 ANIMAL=8
uint8 HAZARD=9
uint8 OVER_DRIVABLE=10
uint8 UNDER_DRIVABLE=11
uint8 label
float32 probability
""",
    "autoware_perception_msgs/msg/Shape": """\
uint8 BOUNDING_BOX=0
uint8 CYLINDER=1
uint8 POLYGON=2
uint8 type
geometry_msgs/Polygon footprint
geometry_msgs/Vector3 dimensions
""",
    TF: """\
geometry_msgs/TransformStamped[] transforms
""",
}


@cache
def typestore() -> "Typestore":
    """Jazzy's standard types together with the ones above, for rosbags."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS2_JAZZY)
    for name, text in DEFINITIONS.items():
        store.register(get_types_from_msg(text, name))
    return store
