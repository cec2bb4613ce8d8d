"""Memory limits, read from control groups laid out as Linux lays them out."""

import sys

import pytest

from svd_regularizer import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="control groups")

V1 = "5:cpu,cpuacct:/other\n4:memory:/pod/job\n0::/\n"
V1_FILE, V1_UNLIMITED = "memory.limit_in_bytes", 2**63 - 4096
LAYOUTS = {
    "v2 in a container": ("0::/\n", {"memory.max": 1000}),
    "v2 on a host": ("0::/pod/job\n", {"pod/job/memory.max": 1000, "pod/memory.max": "max"}),
    "v2 with a tighter parent": (
        "0::/pod/job:1\n",
        {"pod/job:1/memory.max": 5000, "pod/memory.max": 1000, "other/memory.max": 10},
    ),
    "v1 in a container": (V1, {f"memory/{V1_FILE}": 1000}),
    "v1 on a host": (
        V1,
        {
            f"memory/pod/job/{V1_FILE}": 1000,
            f"memory/{V1_FILE}": V1_UNLIMITED,
            f"memory/other/{V1_FILE}": 10,
        },
    ),
}


@pytest.fixture
def lay_out(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_OWN_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(limits, "_CGROUP_ROOT", tmp_path)

    def write(own_groups, files):
        for name, content in {"cgroup": own_groups, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_tightest_group_sets_the_limit(lay_out, layout):
    lay_out(*LAYOUTS[layout])
    assert limits.memory_limit() == 1000
    with pytest.raises(MemoryError, match="Use less"):
        limits.check_memory(1001, "This job", "Use less.")


def test_groups_without_a_limit_change_nothing(lay_out):
    without_groups = limits.memory_limit()
    lay_out(V1, {"memory.max": "max", f"memory/{V1_FILE}": V1_UNLIMITED})
    assert limits.memory_limit() == without_groups > 2**20
