"""What Ray is told before it loads. It reads these from the environment, and its processes inherit them."""

import os
import secrets
from pathlib import Path

from lowsky.rpc.channels import MAX_MESSAGE_BYTES

# An operator's own value of any of these is kept.
_THRIFT = {
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # it takes SIGTERM for a crash
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, it would upload the working directory
    "RAY_worker_niceness": "0",  # or an alert would wait for every decoder
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.5",
    "RAY_SERVE_HANDLE_AUTOSCALING_METRIC_PUSH_INTERVAL_S": "2",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "60000",
    "RAY_SERVE_EVENT_LOOP_MONITORING_INTERVAL_S": "60",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_QUEUE_LENGTH_RESPONSE_DEADLINE_S": "1",  # a replica can't answer in the middle of a batch
    "RAY_SERVE_MAX_QUEUE_LENGTH_RESPONSE_DEADLINE_S": "5",
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "1",  # a call takes two thirds of the CPU of an actor call
    "RAY_SERVE_REPLICA_GRPC_MAX_MESSAGE_LENGTH": str(MAX_MESSAGE_BYTES),  # a photo's tiles exceed its 4 MiB
    "RAY_SERVE_LOG_TO_STDERR": "0",
    "RAY_ROTATION_MAX_BYTES": str(4 * 2**20),
    "RAY_ROTATION_BACKUP_COUNT": "1",
}

# For a Ray of our own: one node, a few actors, no tasks, and nobody to read its metrics or events.
SYSTEM_CONFIG = {
    "enable_metrics_collection": False,
    "enable_timeline": False,
    "event_stats": False,
    "task_events_report_interval_ms": 0,
    "debug_dump_period_milliseconds": 0,
    "memory_monitor_refresh_ms": 0,  # it would kill replicas for what other programs use
    "health_check_failure_threshold": 1_000_000,  # a busy node is not a dead one, and we watch its process
    "process_group_cleanup_enabled": False,  # keeps the workers in our process group
    "health_check_period_ms": 30_000,
    "core_worker_internal_heartbeat_ms": 5000,
    "report_worker_backlog_interval_ms": 10_000,
    "io_context_monitor_probe_interval_ms": 10_000,
    "raylet_check_for_unexpected_worker_disconnect_interval_ms": 5000,
    "get_check_signal_interval_milliseconds": 5000,
    "raylet_report_resources_period_milliseconds": 2000,
    "raylet_check_gc_period_milliseconds": 5000,
    "gcs_pull_resource_loads_period_milliseconds": 10_000,
    "object_manager_timer_freq_ms": 2000,
    "local_fs_monitor_interval_ms": 10_000,
    "kill_idle_workers_interval_ms": 2000,
    "preload_python_modules": ["lowsky.detector.replica"],
}


def for_any_cluster() -> None:
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", ORT_DISABLE_TELEMETRY="1")
    for name, value in _THRIFT.items():
        os.environ.setdefault(name, value)


def keep_to_itself(home: Path) -> None:
    """With statistics off, Ray still asks the clouds' metadata addresses, and tells its makers it ran."""
    if not (config := home / "ray_bootstrap_config.yaml").exists():
        config.write_text("{}")
    os.environ["RAY_USAGE_STATS_REPORT_URL"] = ""


def for_own_cluster(home: Path) -> None:
    keep_to_itself(home)
    os.environ.update(
        HOME=str(home),
        RAY_TMPDIR=str(home),
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # or it finds its address by way of a public DNS server
        no_grpc_proxy="127.0.0.1",  # or calls to replicas would follow $http_proxy
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(32),
    )
