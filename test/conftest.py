import os
from pathlib import Path

import pytest
from hypothesis import settings

MAY_SKIP = "test_full_ros.py"  # it needs a full ROS install

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The real recordings, which are not part of the project."""
    folder = Path(os.environ.get("MGC_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no evaluation data in {folder}; set MGC_DATA")
    return folder


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help=f"fail every skipped test but those in {MAY_SKIP}")


def _fail_if_skipped(config, report):
    if report.skipped and config.getoption("--no-skips") and MAY_SKIP not in report.nodeid:
        report.outcome, report.longrepr = "failed", f"not run, under --no-skips: {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped(collector.config, (yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped(item.config, (yield))
