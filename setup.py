from glob import glob

from setuptools import find_packages, setup

NAME = "explicit_da_ros"
NODES = ["lane_change_node", "collision_node", "driver_node", "brake_node", "simulator_node", "traffic_node"]

setup(
    name=NAME,
    version="0.1.0",
    description="Lane-change and collision prediction for ROS 2, adaptable to your own data",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={"": ["py.typed", "pretrained/*/*", "*.glsl", "*.jinja"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/hook", ["resource/commands_on_path.dsv"]),
        (f"share/{NAME}/launch", glob("launch/*.py")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    install_requires=[
        "av>=14.1",
        "backports.zstd; python_version < '3.14'",
        "jinja2>=3",
        "lz4",
        "matplotlib>=3.5",
        "numpy>=1.26",
        "onnxruntime>=1.17",
        "opencv-python-headless>=4.5",
        "pandas>=2",
        "pillow>=9",
        "pydantic>=2.5",
        "pyyaml",
        "rich>=13",
        "rosbags>=0.11",
        "safetensors>=0.4",
        "scipy>=1.11",
        "typer>=0.19",
    ],
    extras_require={
        "train": ["torch>=2.11", "onnx>=1.16", "tensorboard>=2.16"],
        "sim": ["eclipse-sumo==1.28.0", "libsumo==1.28.0", "sumo-data==1.28.0", "moderngl>=5.10"],
        "carla": ["carla"],  # unpinned: it has to match the user's server
        "lanelet2": ["lanelet2"],
        "test": ["pytest", "hypothesis", "captum", "scikit-learn", "scikit-image"],
    },
    entry_points={
        "console_scripts": [
            f"explicit-da = {NAME}.cli.main:main",
            *(f"{node} = {NAME}.nodes.{node}:main" for node in NODES),
        ]
    },
)
