# Every target does its own set-up, in .venv and .tools.

PYTHON ?= python$(shell cat .python-version)
BIN := $(CURDIR)/.venv/bin
TOOLS := $(CURDIR)/.tools
CONDA = $(shell command -v micromamba || command -v mamba || command -v conda)
SUDO = $(if $(filter 0,$(shell id -u)),,sudo -n)
apt = { $(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $(1); }
export PATH := $(BIN):$(PATH):$(TOOLS)/bin:/usr/sbin

# $(call absent,PROGRAM,PACKAGE) is the package, unless the program is on PATH or in .tools.
absent = $(if $(shell PATH="$(PATH)" command -v $(1)),,$(2))
VALKEY = $(call absent,valkey-server,valkey-server)
MINIO = $(call absent,minio,minio-server)

# $(call fetch,PACKAGES) adds them to .tools, from conda-forge.
fetch = $(if $(strip $(1)),$(if $(CONDA),\
	"$(CONDA)" $$(test -d .tools/conda-meta && echo install || echo create) -q -y -p "$(TOOLS)" \
		--override-channels -c conda-forge $(strip $(1)),\
	{ echo "Install micromamba (or mamba or conda), or put these on PATH: $(strip $(1))" >&2; false; }),true)

.PHONY: demo up test lint proto dashboards bench weights servers buf programs
.NOTPARALLEL: # two installers must not work in one folder at once

demo: .venv/base.done
	.venv/bin/lowsky demo

up: .venv/services.done servers
	exec .venv/bin/lowsky up $(ARGS)

# The two installs take minutes, as does mypy on a fresh checkout, so each runs beside other work.
test:
	$(MAKE) --no-print-directory buf programs & $(MAKE) --no-print-directory .venv/dev.done && wait $$!
	@# Hundreds of processes start, and PYTHONDONTWRITEBYTECODE would have each compile the source again.
	.venv/bin/python -m compileall -q services
	nice -n 19 $(MAKE) --no-print-directory lint & tests/run; status=$$?; wait $$! && exit $$status

lint: .venv/dev.done buf
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports
	cd proto && buf lint
	.venv/bin/python proto/generate.py --check

proto: .venv/dev.done
	.venv/bin/python proto/generate.py

dashboards: .venv/dev.done
	.venv/bin/python -m monitoring

bench: .venv/dev.done programs
	.venv/bin/python benchmarks/accuracy.py
	.venv/bin/python benchmarks/robustness.py
	.venv/bin/python benchmarks/nuisances.py
	.venv/bin/python benchmarks/gates.py
	.venv/bin/python benchmarks/speed.py
	.venv/bin/python benchmarks/live.py
	.venv/bin/python benchmarks/recovery.py
	.venv/bin/python benchmarks/events.py
	.venv/bin/python benchmarks/sizes.py
	.venv/bin/python benchmarks/leases.py
	.venv/bin/python benchmarks/camera_health.py --every 2
	.venv/bin/python benchmarks/photos.py
	.venv/bin/python benchmarks/multiview.py ../shared/data/multiview
	.venv/bin/python benchmarks/klv.py
	.venv/bin/python benchmarks/routes.py
	.venv/bin/python benchmarks/patrol.py
	.venv/bin/python benchmarks/patrol_speed.py
	.venv/bin/python benchmarks/patrol_report.py

weights: .venv/dev.done
	rm -rf out/weights
	recipes/sky/train.sh ../shared/data out/weights
	cp out/weights/sky/manifest.json out/weights/sky/model.* services/lowsky/weights/sky/

.venv/pyvenv.cfg:
	@command -v $(PYTHON) >/dev/null || { echo "Install $(PYTHON), or name it: make PYTHON=/path/to/python" >&2; false; }
	$(PYTHON) -m venv .venv

.venv/base.done: pyproject.toml | .venv/pyvenv.cfg
	.venv/bin/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/services.done: pyproject.toml | .venv/pyvenv.cfg
	.venv/bin/pip install --quiet --disable-pip-version-check --editable '.[services]'
	touch $@ .venv/base.done

.venv/dev.done: pyproject.toml | .venv/pyvenv.cfg
	.venv/bin/pip install --quiet --disable-pip-version-check --editable '.[services,train,dev]'
	touch $@ .venv/base.done .venv/services.done

# Those that are neither here already nor named by a variable.
servers:
	@$(call fetch,$(if $(and $(LOWSKY_REDIS_URL),$(LOWSKY_MEDIA_REDIS_URL)),,$(call absent,redis-server,$(VALKEY))) \
		$(if $(LOWSKY_S3_URL),,$(MINIO)))

buf:
	@$(call fetch,$(call absent,buf,buf))

# The tests drive real servers, a real browser, a real RTSP camera and a real Kubernetes API.
programs:
	@$(call fetch,$(VALKEY) $(MINIO) $(call absent,mosquitto_sub,mosquitto) $(call absent,bwrap,bubblewrap) \
		$(call absent,helm,kubernetes-helm) $(call absent,kubectl,kubernetes-client) \
		$(call absent,kube-apiserver,kubernetes-server) \
		$(foreach name,grpcurl mediamtx ffmpeg etcd docker-compose,$(call absent,$(name),$(name))))
	@command -v chromium >/dev/null || $(call apt,chromium)
	@# conda-forge's Prometheus has no promtool, and installing Debian's would start a daemon on every interface.
	@command -v prometheus >/dev/null && command -v promtool >/dev/null || { $(SUDO) apt-get update -qq \
		&& mkdir -p "$(TOOLS)/bin" && cd "$$(mktemp -d)" && apt-get download -qq prometheus \
		&& dpkg -x prometheus_*.deb . && cp usr/bin/prom* "$(TOOLS)/bin"; }
	@command -v ip >/dev/null || $(call apt,iproute2) || echo "iproute2 is missing."
