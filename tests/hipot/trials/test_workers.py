import pytest

from hipot.trials.workers import available_bytes


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        (
            "0::/",
            {"memory.max": "900", "memory.current": "300", "memory.stat": "inactive_file 100"},
        ),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "800", "a/memory.current": "100"}),
        ("4:memory:/job", {"memory/job/memory.limit_in_bytes": "700"}),
    ],
)
def test_a_containers_limit_counts(tmp_path, groups, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert available_bytes(tmp_path) == 700


def test_without_control_groups_the_machine_counts(tmp_path):
    assert available_bytes(tmp_path) > 10**6
