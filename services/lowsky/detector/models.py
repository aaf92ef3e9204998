"""Keeps one Serve application running for each model bundle."""

import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from threading import Event as Flag
from typing import Any
from urllib.parse import quote

import ray
from ray import serve
from ray.exceptions import RayError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle
from ray.serve.schema import ApplicationStatus, ApplicationStatusOverview

from lowsky.core.bundle import MANIFEST, ONNX, SHIPPED_STILL, WEIGHTS, named_bundles
from lowsky.core.cores import usable_cores
from lowsky.core.deployment import Deployment
from lowsky.core.logs import logger
from lowsky.core.wording import printable
from lowsky.detector.metrics import REPLICAS
from lowsky.detector.replica import LONE_FILE, Replica, load_detector
from lowsky.monitor.endpoint import pulse

RESCAN_S = 5.0
RETRY_S = 60.0  # a broken model may have failed for want of memory, and not through its own fault
STRAGGLERS_S = 60.0  # no longer, since a model may never find room
CALLS_PER_REPLICA = 3  # in flight, on average. More than this adds replicas.
QUIET = {"log_level": "WARNING", "enable_access_log": False}
type Stamp = list[tuple[str, int, int]]


@dataclass
class Model:
    stamp: Stamp
    handle: DeploymentHandle[Any] | None = None
    ready: bool = False
    fault: str = ""
    retry_at: float = float("inf")


class Models:
    """One thread calls `keep`, and any may call the rest."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._models: dict[str, Model] = {}
        self._wanted = Flag()
        self._unasked = {SHIPPED_STILL.name}  # few sites use it, so it takes no memory until one does

    def find(self, name: str) -> Model | None:
        if name in self._models:
            return self._models[name]
        if name not in named_bundles(self._deployment.models_dir):
            return None
        self._unasked.discard(name)
        self.wake()
        return Model([])

    def wake(self) -> None:
        self._wanted.set()

    def any_ready(self) -> bool:
        return any(model.ready for model in list(self._models.values()))

    def keep(self, stop: Flag) -> None:
        serve.start(proxy_location="Disabled", logging_config=QUIET)
        # A new cluster shouldn't draw callers from the old one while some of its models are still starting.
        stragglers_s = STRAGGLERS_S if self._deployment.ray_address else 0
        healthy_from = float("inf")
        while not stop.is_set():
            self._wanted.clear()
            self._follow_folder()
            self._follow_serve()
            starting = any(not model.ready and not model.fault for model in self._models.values())
            if self.any_ready():
                now = time.monotonic()
                healthy_from = min(healthy_from, now + (stragglers_s if starting else 0))
                if now >= healthy_from:
                    pulse()
            self._wanted.wait(0.2 if starting else RESCAN_S)

    def _follow_folder(self) -> None:
        bundles = named_bundles(self._deployment.models_dir)
        for name in self._models.keys() - bundles.keys():
            del self._models[name]
            serve.delete(_application(name), _blocking=False)
            REPLICAS.remove(name)
        for name, bundle in bundles.items():
            if name in self._unasked:
                continue
            old, stamp = self._models.get(name), _stamp(bundle)
            if old and old.stamp == stamp and time.monotonic() < old.retry_at:
                continue
            try:
                # While Serve replaces a changed model's replicas, calls go on.
                self._models[name] = Model(stamp, self._deploy(name, bundle, stamp), bool(old and old.ready))
            except RayError, RayServeException:  # such as while the last of that name is being deleted
                logger().warning("Serve did not take the model; trying again", model=printable(name))
            except Exception as error:  # whatever a bundle holds, it must not stop the others
                self._give_up(name, stamp, str(error))

    def _deploy(self, name: str, bundle: Path, stamp: Stamp) -> DeploymentHandle[Any]:
        gpu = self._uses_gpu() and bundle.is_dir()
        files = {file: _files(bundle)[file].read_bytes() for file, _, _ in stamp if gpu or file != WEIGHTS}
        load_detector(name, files)  # names the fault at once, where Serve would start replica after replica
        replicas = serve.deployment(Replica, name="detector", **self._options(gpu))
        target = serve.RunTarget(replicas.bind(name, files, gpu), _application(name), None, QUIET)
        return serve.run_many(
            [target], wait_for_ingress_deployment_creation=False, wait_for_applications_running=False
        )[0]

    def _uses_gpu(self) -> bool:
        """A cluster that scales must be told: its GPU nodes come only once a replica asks for one."""
        if self._deployment.detector_device == "auto":
            return bool(ray.cluster_resources().get("GPU") and find_spec("torch"))
        return self._deployment.detector_device == "gpu"

    def _options(self, gpu: bool) -> dict[str, Any]:
        deployment = self._deployment
        most = deployment.max_replicas
        if not deployment.ray_address:  # more replicas than cores would only take memory
            most = min(most, max(usable_cores(), deployment.min_replicas, 2))
        return {
            "ray_actor_options": {
                "num_cpus": 1 if deployment.ray_address else 0,  # on one machine, the models share the cores
                "num_gpus": deployment.gpu_share if gpu else 0,
            },
            "autoscaling_config": {
                "min_replicas": deployment.min_replicas,
                "max_replicas": most,
                "target_ongoing_requests": CALLS_PER_REPLICA,
                "metrics_interval_s": 2,
                "look_back_period_s": 5,
                "upscale_delay_s": 5,
                "downscale_delay_s": 10,
            },
            "max_ongoing_requests": 16,
            "health_check_period_s": 2,  # a dead replica fails the check at once
            "health_check_timeout_s": 120,  # and a starved one is waited for
            "graceful_shutdown_wait_loop_s": 0.5,
        }

    def _follow_serve(self) -> None:
        applications = serve.status().applications
        for name, model in list(self._models.items()):
            application = applications.get(_application(name))
            running = _running_replicas(application) if application else 0
            REPLICAS.labels(name).set(running)
            if model.fault:
                continue
            if application is None:  # deleted by someone else
                model.ready, model.retry_at = False, 0
            elif application.status == ApplicationStatus.DEPLOY_FAILED:
                reasons = [part.message for part in application.deployments.values()]
                self._give_up(name, model.stamp, " ".join([application.message, *reasons]).strip())
            elif running and not model.ready:
                model.ready = True
                logger().info("model ready", model=printable(name))

    def _give_up(self, name: str, stamp: Stamp, reason: str) -> None:
        fault = printable(reason.rpartition("\n")[2][:500]) or "it can't be loaded"
        self._models[name] = Model(stamp, fault=fault, retry_at=time.monotonic() + RETRY_S)
        logger().error("model broken", model=printable(name), reason=fault)
        serve.delete(_application(name), _blocking=False)


def _application(model: str) -> str:
    return f"lowsky-{quote(model, errors='replace')}"


def _files(bundle: Path) -> dict[str, Path]:
    return (
        {LONE_FILE: bundle}
        if bundle.is_file()
        else {name: bundle / name for name in (MANIFEST, ONNX, WEIGHTS)}
    )


def _stamp(bundle: Path) -> Stamp:
    stamp = []
    for name, path in _files(bundle).items():
        try:
            status = path.stat()
        except OSError:
            continue
        stamp.append((name, status.st_size, status.st_mtime_ns))
    return stamp


def _running_replicas(application: ApplicationStatusOverview) -> int:
    states = [part.replica_states for part in application.deployments.values()]
    return sum(count for counts in states for state, count in counts.items() if state == "RUNNING")
