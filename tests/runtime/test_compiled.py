"""Compiling, its cache, and the threads."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lda_baseline
from lda_baseline.draws import draw
from lda_baseline.runtime.compiled import map_in_threads

DRAW = "from lda_baseline.draws import draw; import numpy; print(draw(numpy.ones(4), 0.6))"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="fork, and Linux's cache folder")


def python(program, folder, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    options = {"cwd": folder, "env": inherited | environment, "text": True, "timeout": 120}
    return subprocess.run([sys.executable, "-c", program], capture_output=True, **options)


def test_only_the_first_run_compiles_and_it_says_so(tmp_path):
    first, second = (python(DRAW, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.stdout == second.stdout == "2\n"
    assert first.stderr.count("Compiling kernels") == 1
    assert not second.stderr


@linux_only
def test_an_installation_with_nowhere_to_write_works(tmp_path):
    package = Path(lda_baseline.__file__).parent
    shutil.copytree(package, tmp_path / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in a folder's place stops even root from writing there.
    (blocked := tmp_path / package.name / "__pycache__").touch()
    run = python(DRAW, tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert run.stdout == "2\n"
    assert "set NUMBA_CACHE_DIR" in run.stderr


@pytest.mark.parametrize("n_scores", [2, 3])
def test_bounds_checks_cover_vectors_too(tmp_path, n_scores):
    program = f"""
import numpy as np
from svd_regularizer.models.hybrid.kernels import weigh_terms
rows, weights = np.arange(3, dtype="u4"), np.ones((2, 16), "f")
weigh_terms(np.ones(({n_scores}, 16), "f"), rows, rows, weights, weights, np.empty(3, "f"))
"""
    run = python(program, tmp_path, NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(tmp_path))
    assert ("IndexError" in run.stderr, run.returncode) == (n_scores == 3, n_scores == 3)


def test_kernels_run_on_a_numba_without_its_private_option(tmp_path):
    program = f"""
import numba, numpy
from numba.core.cpu import CPUTargetOptions
for options in CPUTargetOptions.__mro__:
    if "_nrt" in vars(options):
        del options._nrt
try:
    numba.njit(_nrt=False)(lambda: 0)()
except KeyError:
    print("refused")
{DRAW}
from svd_regularizer.models.hybrid.kernels import weigh_terms
rows, ones, total = numpy.arange(2, dtype="u4"), numpy.ones((2, 16), "f"), numpy.zeros(2, "f")
weigh_terms(ones, rows, rows, ones, ones, total)
print(total.all())
"""
    run = python(program, tmp_path, NUMBA_CACHE_DIR=str(tmp_path))
    assert run.stdout.split() == ["refused", "2", "True"], run.stderr


def test_this_numba_still_counts_no_references():
    assert draw.targetoptions["_nrt"] is False


def test_the_default_thread_count_obeys_joblibs_limits(tmp_path):
    # joblib treats this variable as it does a container's quota, which a test cannot set.
    program = "from lda_baseline.runtime.compiled import thread_count; print(thread_count(None))"
    assert python(program, tmp_path, LOKY_MAX_CPU_COUNT="1").stdout == "1\n"


@linux_only
def test_cpus_are_counted_again_only_when_the_affinity_changes(tmp_path):
    program = """
import joblib, os
from lda_baseline.runtime.compiled import thread_count
cpus = os.sched_getaffinity(0)
os.sched_setaffinity(0, [min(cpus)])
assert thread_count(None) == 1
os.sched_setaffinity(0, cpus)
assert thread_count(None) == joblib.cpu_count()
del joblib.cpu_count
thread_count(None)
"""
    run = python(program, tmp_path)
    assert run.returncode == 0, run.stderr


def test_the_recommend_command_imports_no_compiler():
    program = """
import atexit, sys
from svd_regularizer.cli import main
atexit.register(lambda: print({"joblib", "numba", "sklearn", "matplotlib"} & set(sys.modules)))
sys.argv[1:] = "recommend", "fixtures/format-3-default.npz", "--user", "reader-0"
main()
"""
    lines = python(program, Path(__file__).parents[1]).stdout.splitlines()
    assert (len(lines), lines[-1]) == (12, "set()")


def test_results_keep_their_order_and_errors_arrive():
    assert map_in_threads(lambda n: n * n, range(50), 4) == [n * n for n in range(50)]
    with pytest.raises(ZeroDivisionError):
        map_in_threads(lambda n: 1 / (n - 30), range(50), 4)


@linux_only
def test_a_forked_child_has_threads_of_its_own(tmp_path):
    program = """
import os, threading
from lda_baseline.runtime.compiled import map_in_threads
def meet():
    map_in_threads(threading.Barrier(2).wait, [20, 20], 2)
meet()
if not os.fork():
    meet()
    print("met", flush=True)
    os._exit(0)
os.wait()
"""
    assert python(program, tmp_path).stdout == "met\n"
