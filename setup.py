"""One description for pip and for colcon's ament_python build."""

from glob import glob

from setuptools import find_packages, setup

ROS_WHEELS = ["rclpy[fastrtps]", "sensor-msgs", "visualization-msgs", "std-srvs", "diagnostic-msgs"]

setup(
    name="mgc_ros",
    version="0.3.0",
    description="Unsupervised object discovery from RGB-D cameras, for ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["mgc_ros*"]),
    package_data={
        "": ["py.typed", "*.css", "*.xml", "*.sql", "*.npz", "*.json", "*.txt"],
        "mgc_ros.teaching": ["static/*", "templates/*.html", "templates/*/*.html"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/mgc_ros"]),
        # What `ros2 run` and `ros2 launch` start. As data they keep their first line, and so run on the active virtual
        # environment. Scripts that setuptools writes would run on colcon's Python under --symlink-install.
        ("lib/mgc_ros", glob("scripts/*")),
        ("share/mgc_ros", ["package.xml"]),
        ("share/mgc_ros/launch", glob("launch/*.py")),
        ("share/mgc_ros/config", glob("config/*.*")),
    ],
    install_requires=[
        'backports.zstd; python_version < "3.14"',
        "coverage>=7.6.1",  # Numba imports any that it finds, and fails on the older one that comes with colcon
        "flask>=3.1",
        "lz4",
        "numba>=0.59",
        "numpy>=1.26",
        "opencv-python-headless>=4.6",
        "pi-heif",
        "pillow",
        "pot>=0.9",
        "psutil",
        "pyyaml",
        "rosbags>=0.11",
        "scikit-learn>=1.4",
        "scipy>=1.11",
        "segno>=1.5",
        "threadpoolctl",
        "tqdm",
        "trimesh>=4.6",
        "waitress>=3.0.1",
        "yourdfpy>=0.0.58",
    ],
    extras_require={
        # From 0.20 on, Open3D does not load without the system's libusb, so 0.19 is taken where it has wheels.
        "published": ["open3d>=0.18", 'open3d<0.20; python_version < "3.13" and platform_machine == "x86_64"'],
        "learned": ["torch", "transformers>=4.40"],
        "benchmark": ["matplotlib", "opencv-contrib-python-headless"],
        # Up to Kilted, ROS's own modules, such as cv_bridge, are built for NumPy 1. Later Pythons have only NumPy 2.
        "robot": ['numpy<2; python_version < "3.13"'],
        "kilted": [f"ros-{name}" for name in ROS_WHEELS],
        "jazzy": [f"ros-jazzy-{name}" for name in ROS_WHEELS],
        "test": [
            "hypothesis",
            "mypy",
            "pillow-heif",  # pi-heif with the encoder, which is under the GPL
            'pybullet; python_version < "3.12"',  # later Pythons have no wheel, and compiling takes many minutes
            "pytest",
            "pytest-xdist",
            "ruff==0.17.*",
            "selenium",
            "types-PyYAML",
            "types-tqdm",
            "types-waitress",
        ],
    },
    entry_points={"console_scripts": ["mgc = mgc_ros.cli.main:main"]},
)
