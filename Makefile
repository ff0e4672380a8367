# Every target sets up what it needs in .venv, with ROS 2 from wheels. Users with ROS build with colcon.
SHELL := bash
PYTHON ?= $(shell for p in python3 python3.12 python3.11; do \
	$$p -c 'import sys; sys.exit(sys.version_info[:2] not in ((3, 11), (3, 12)))' 2>/dev/null && echo $$p && break; done)
RUN := source .venv/bin/activate &&

# A sourced ROS installation would bring a second rclpy.
unexport PYTHONPATH PYTHONHOME LD_LIBRARY_PATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH
unexport RMW_IMPLEMENTATION ROS_DISTRO ROS_STATIC_PEERS _ROS_WHEELS_BOOTSTRAP_COMPLETE

.PHONY: demo test lint closed-loop benchmark env lock

demo: env
	$(RUN) python -m explicit_da_ros.cli.closed_loop demo

test: lint
	$(RUN) OMP_NUM_THREADS=1 pytest --numprocesses 2 --dist loadfile --timeout 300

lint: env
	$(RUN) ruff check . && ruff format --check . && lint-imports && mypy

closed-loop: env
	$(RUN) python -m explicit_da_ros.cli.closed_loop suite

benchmark: env
	$(RUN) python -m benchmarks.run

env: .venv/.messages .venv/.package
	@mkdir -p build && touch build/COLCON_IGNORE

.venv/.libraries: requirements/lock.txt
	@test -n "$(PYTHON)" || { echo "This needs Python 3.11 or 3.12: make PYTHON=/path/to/python" >&2; exit 1; }
	bash scripts/system_packages.sh $(PYTHON)
	$(PYTHON) -m venv .venv
	touch .venv/COLCON_IGNORE
	cat scripts/environment.sh >> .venv/bin/activate
	$(RUN) pip install --quiet --requirement $<
	touch $@

# Without --use-pep517, an older pip puts the commands where colcon wants them, which is off the path.
.venv/.package: .venv/.libraries setup.py
	$(RUN) pip install --quiet --no-deps --no-build-isolation --use-pep517 --editable .
	touch $@

.venv/.messages: .venv/.libraries explicit_da_ros/recordings/message_types.py scripts/build_messages.py
	$(RUN) python -m scripts.build_messages
	touch $@

# Run after editing setup.py or requirements/development.txt.
lock: env
	$(RUN) python -m scripts.write_lock
