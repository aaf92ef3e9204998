import psutil
import pytest

from lowsky.up.memory import usable_memory

MACHINE = psutil.virtual_memory().total


@pytest.mark.parametrize(
    ("group", "limits", "expected"),
    [
        ("0::/", {"": 5000}, 5000),
        ("0::/", {"": 2 * MACHINE}, MACHINE),
        ("0::/slice/unit", {"slice": 7000, "slice/unit": "max", "other": 10}, 7000),
        ("0::/slice/unit", {}, MACHINE),
    ],
)
def test_the_tightest_limit_over_this_process_counts(tmp_path, group, limits, expected):
    files = {f"sys/fs/cgroup/{name}/memory.max": limit for name, limit in limits.items()}
    for name, text in (files | {"proc/self/cgroup": group}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert usable_memory(tmp_path) == expected


def test_a_system_without_control_groups_has_all_its_memory(tmp_path):
    assert usable_memory(tmp_path) == MACHINE
