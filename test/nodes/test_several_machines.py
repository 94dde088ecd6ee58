"""What crosses a network that loses packets, with each machine in a network namespace of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

pytest.importorskip("rclpy")

from ros_rig import OBJECTS, TIMEOUT_SECONDS

from mgc_ros.nodes.process.process_group import ProcessGroup
from mgc_ros.nodes.ros.dds import PROFILE, PROFILE_FILES, PROFILE_VARIABLES

# Each machine loses one in twenty of the packets that reach it, before fragments are put together.
LOSS = """add table netdev lossy
add chain netdev lossy arriving { type filter hook ingress device eth0 priority 0; }
add rule netdev lossy arriving numgen random mod 20 == 0 drop"""
COUNT_SENT = """add table ip sent
add chain ip sent leaving { type filter hook output priority 0; }
add rule ip sent leaving oifname eth0 meta l4proto { udp, tcp } counter"""
PROFILE_WITH_A_PEER = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<participant profile_name="mine" is_default_profile="true"><rtps><builtin><initialPeersList>
<locator><udpv4><address>192.0.2.2</address></udpv4></locator>
</initialPeersList></builtin></rtps></participant></profiles>"""
CAMERA = Path(__file__).parents[1] / "helpers" / "remote_camera.py"
# Fast DDS would take processes with one machine id for neighbours, and talk through their shared memory.
APART = """mount --bind "$0/shm" /dev/shm || exit
! [ -e /etc/machine-id ] || mount --bind "$0/machine-id" /etc/machine-id || exit
exec "$@" """


def ip(words, *more):
    return subprocess.run(["ip", *words.split(), *more], check=True, capture_output=True, text=True).stdout


@contextmanager
def network(hosts):
    """Namespaces on one bridge, which has no way out. Gives each host's namespace."""
    spaces = {host: f"mgc_test_{os.getpid()}_{host}" for host in ("switch", *hosts)}
    with ExitStack() as stack:
        try:
            for space in spaces.values():
                ip(f"netns add {space}")
                stack.callback(ip, f"netns del {space}")
            switch = spaces.pop("switch")
            ip(f"-n {switch} link add name bridge up type bridge mcast_snooping 0")
            for number, (host, space) in enumerate(spaces.items(), 1):
                ip(f"-n {switch} link add name {host} up master bridge type veth peer name eth0 netns {space}")
                ip(f"-n {space} address add 192.0.2.{number}/24 dev eth0")
                for command in "link set lo up", "link set eth0 up", "route add 224.0.0.0/4 dev eth0":
                    ip(f"-n {space} {command}")
                ip(f"netns exec {space} nft", LOSS)
        except subprocess.CalledProcessError as error:
            pytest.skip(f"no network namespaces with nftables here: {error.stderr}")
        yield spaces


def on_host(space, folder):
    """What to put before a command to run it there, as on a machine of its own."""
    (folder / "shm").mkdir(parents=True)
    (folder / "machine-id").write_text(uuid.uuid4().hex + "\n")
    wide = ["env", "-u", "ROS_LOCALHOST_ONLY", "ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET"]
    return ["ip", "netns", "exec", space, "sh", "-c", APART, str(folder), *wide]


@pytest.mark.skipif(not shutil.which("ip"), reason="needs iproute2")
def test_two_robots_share_the_classes_of_one_clustering_node(ros, tmp_path):
    with network(["hub", "left", "right"]) as spaces, ExitStack() as stack:
        hosts = {host: on_host(space, tmp_path / host) for host, space in spaces.items()}
        shared = {"memory": "none", "sources": "/left,/right"}
        stack.enter_context(ProcessGroup(tmp_path / "hub", shared, names=["clustering"], prefix=hosts.pop("hub")))
        for host, prefix in hosts.items():
            stack.enter_context(
                ProcessGroup(tmp_path / host, {}, f"/{host}", ["segmentation", "features", "tracker"], prefix)
            )
        cameras = {
            host: stack.enter_context(
                subprocess.Popen([*prefix, sys.executable, CAMERA, f"/{host}", "1"], stdout=subprocess.PIPE)
            )
            for host, prefix in hosts.items()
        }
        for camera in cameras.values():
            stack.callback(camera.kill)
        told = {
            host: json.loads(camera.communicate(timeout=2 * TIMEOUT_SECONDS)[0]) for host, camera in cameras.items()
        }
        sent = {
            host: json.loads(ip(f"-j -s -n {spaces[host]} link show eth0"))[0]["stats64"]["tx"]["bytes"]
            for host in hosts
        }
    assert told["left"]["classes"] == told["right"]["classes"] and len(set(told["left"]["classes"])) == OBJECTS
    for host in hosts:
        assert told[host]["answered"] > 0.5  # a busy machine drops frames too
        assert 50_000 < sent[host] < told[host]["image_bytes"] / 10


@pytest.mark.skipif(not shutil.which("ip"), reason="needs iproute2")
def test_the_demo_and_our_profile_keep_to_the_machine(ros, tmp_path):
    def packets_after(*words):
        subprocess.run([*prefix, *map(str, words)], cwd=tmp_path, check=True, timeout=2 * TIMEOUT_SECONDS)
        return int(re.search(r"packets (\d+)", ip(f"netns exec {spaces['here']} nft list table ip sent"))[1])

    node = [sys.executable, "-c", "import rclpy, time; rclpy.init(); node = rclpy.create_node('n'); time.sleep(0.5)"]
    local = ["env", "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST"]
    wide = ["env", "-u", "SKIP_DEFAULT_XML_FILE", "ROS_STATIC_PEERS=192.0.2.2", "ROS2_EASY_MODE=192.0.2.2"]
    for name in PROFILE_FILES:
        (tmp_path / name).write_text(PROFILE_WITH_A_PEER)
    own_profile = [f"{variable}={name}" for variable, name in zip(PROFILE_VARIABLES, PROFILE_FILES, strict=True)]
    with network(["here", "there"]) as spaces:
        prefix = on_host(spaces["here"], tmp_path / "here")
        ip(f"netns exec {spaces['here']} nft", COUNT_SENT)
        assert packets_after(*local, *(f"{variable}={PROFILE}" for variable in PROFILE_VARIABLES), *node) == 0
        assert packets_after(*wide, *own_profile, sys.executable, "-m", "mgc_ros", "demo", "--frames", "1") == 0
        assert packets_after(*local, *own_profile, *node) > 0  # so the counter does see a leak
