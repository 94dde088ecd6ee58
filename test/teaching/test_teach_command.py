"""`mgc teach` as a process."""

import os
import signal
import socket
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest

from mgc_ros.cli.main import main

# It runs in a network namespace of its own, where 192.0.2.1 stands for the robot's Wi-Fi address.
BEYOND_LOOPBACK = """
import subprocess, sys
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

for words in "link set lo up", "address add 192.0.2.1/32 dev lo":
    subprocess.run(["ip", *words.split()], check=True)
command = [sys.executable, "-m", "mgc_ros", "teach", sys.argv[1], "--host", "0.0.0.0"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    try:
        link = [server.stdout.readline() for _ in range(2)][1].strip()
        bare = link.partition("?")[0]
        for address in bare, bare.replace("192.0.2.1", "127.0.0.1"), link:
            try:
                print(bare, build_opener(ProxyHandler({}), HTTPCookieProcessor).open(address).status)
            except HTTPError as error:
                print(bare, error.code)
    finally:
        server.terminate()
"""
WITHOUT_ROS = "import sys; sys.modules['rclpy'] = None; from mgc_ros.cli.main import main; sys.exit(main())"


def test_it_needs_no_ros_listens_on_loopback_alone_and_ends_cleanly(path):
    command = [sys.executable, "-c", WITHOUT_ROS, "teach", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            link = [server.stdout.readline() for _ in range(2)][1].strip()
            listening = {one.laddr.ip for one in psutil.Process(server.pid).net_connections() if one.status == "LISTEN"}
            assert listening == {"127.0.0.1"} and "token" not in link
            assert b"Name of class 4" in build_opener(ProxyHandler({})).open(link).read()
        finally:
            server.send_signal(signal.SIGTERM)
        assert (server.wait(30), server.stderr.read()) == (0, "")


def test_beyond_loopback_it_needs_the_token(path):
    apart = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*apart, "true"], capture_output=True).returncode:
        pytest.skip("no network namespace can be made")
    result = subprocess.run([*apart, sys.executable, "-c", BEYOND_LOOPBACK, path], capture_output=True, text=True)
    assert result.stdout.splitlines() == [f"http://192.0.2.1:8642/ {code}" for code in (403, 403, 200)], result.stderr


def test_a_missing_file_and_a_taken_port_get_one_line(path, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    monkeypatch.setattr(os, "environ", dict(os.environ))  # the command adds to it
    assert main(["teach", "--port", "0"]) == 2
    assert capsys.readouterr().err == f"mgc: there is no memory at {tmp_path}/mgc_ros/memory.db\n"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["teach", str(path), "--port", str(taken.getsockname()[1])]) == 2
    assert "in use" in capsys.readouterr().err
