# Every target does its own set-up, in .venv and .tools.

PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
TOOLS := $(CURDIR)/.tools
CONDA = $(shell command -v micromamba || command -v mamba || command -v conda)
SUDO = $(if $(filter 0,$(shell id -u)),,sudo -n)
export PATH := $(BIN):$(PATH):$(TOOLS)/bin

.PHONY: demo test lint bench weights programs

demo: .venv/base.done
	.venv/bin/lowsky demo

test: lint programs
	.venv/bin/pytest

lint: .venv/dev.done
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: .venv/dev.done
	.venv/bin/python benchmarks/accuracy.py
	.venv/bin/python benchmarks/gates.py
	.venv/bin/python benchmarks/speed.py

weights: .venv/dev.done
	rm -rf out/weights
	.venv/bin/lowsky train ../shared/data/sky-video/train --out out/weights \
		--credit "Drone detection dataset (CC0), filmed and labelled by Svanström, Englund and Alonso-Fernandez, Halmstad University" \
		--credit "Some of its airplane and helicopter clips are from the YouTube channel SK678387"
	cp out/weights/* services/lowsky/weights/sky/

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/base.done: pyproject.toml | .venv/pyvenv.cfg
	.venv/bin/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/dev.done: pyproject.toml | .venv/pyvenv.cfg
	.venv/bin/pip install --quiet --disable-pip-version-check --editable '.[train,dev]'
	touch $@ .venv/base.done

# The tests drive a real browser and a real RTSP server.
programs:
	@command -v chromium >/dev/null \
		|| { $(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium; } \
		|| echo "Chromium is missing, so the report's browser tests will be skipped."
	@command -v mediamtx >/dev/null && command -v ffmpeg >/dev/null \
		|| $(if $(CONDA),$(CONDA) create -q -y -p "$(TOOLS)" --override-channels -c conda-forge \
			mediamtx $$(command -v ffmpeg >/dev/null || echo ffmpeg),false) \
		|| echo "mediamtx or ffmpeg is missing, and the tests of live feeds need both."
