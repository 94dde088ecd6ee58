# Everything is installed into $(VENV); the system's packages are never touched.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# With ROS sourced, its own rclpy is used. Otherwise ROS comes as wheels: Kilted's for Python 3.11, else Jazzy's.
ifeq ($(AMENT_PREFIX_PATH),)
ROS := $(shell $(PYTHON) -c "import sys; print(',kilted' if sys.version_info[:2] == (3, 11) else ',jazzy')")
else
VENV_FLAGS := --system-site-packages
endif

.PHONY: demo test lint benchmark docs kernels

demo: $(VENV)/made
	$(BIN)/mgc demo

# A sourced ROS brings pytest plugins that are written for an older pytest.
test: $(VENV)/made-for-tests
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/python -m pytest $(TESTS)

lint: $(VENV)/made-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The peers include OpenCV's contrib trackers, which replace the plain wheel.
benchmark: $(VENV)/made-for-tests
	$(BIN)/pip install -q -e ".[benchmark,learned]"
	$(BIN)/python -m benchmarks

docs: $(VENV)/made
	$(BIN)/python docs/make_settings.py > docs/settings.md
	$(BIN)/python docs/make_picture.py
	$(BIN)/python docs/make_stage_pictures.py
	$(BIN)/python docs/make_pick_picture.py
	$(BIN)/python docs/make_teaching_picture.py
	$(BIN)/python -m mgc_ros.nodes.parameter_file > config/mgc.yaml

# The kernels that the first run compiles side by side.
kernels: $(VENV)/made
	$(BIN)/python test/helpers/list_kernels.py

$(VENV)/made: setup.py
	$(PYTHON) -m venv $(VENV_FLAGS) $(VENV)
	touch $(VENV)/COLCON_IGNORE
	$(BIN)/pip install -q -e ".[published$(ROS)]" $(PINS)
	touch $@

$(VENV)/made-for-tests: $(VENV)/made
	$(BIN)/pip install -q -e ".[test]" $(PINS)
	touch $@
