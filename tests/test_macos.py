"""What a Mac lacks or does otherwise, with stand-ins. None of this has run on a Mac."""

import ctypes
import os
import socket
import stat
import subprocess
import sys
import tempfile

import pytest

from rra_ray import UserError, cores
from rra_ray.search import private_folder
from rra_ray.search.private_folder import make_private_folder, remove_private_folder
from rra_ray.training.device import keep_freed_memory

SOCKET = "r/session_2025-01-31_23-59-59_999999_4194304/sockets/plasma_store"
WITHOUT_LIBOMP = """
import ctypes, pkgutil, rra_ray
from rra_ray.config.kinds import KINDS
from rra_ray.models.build import resolve

load = ctypes.cdll.LoadLibrary
def refuse(name):
    if "lightgbm" in str(name):
        raise OSError("dlopen(lib_lightgbm.dylib): Library not loaded: @rpath/libomp.dylib")
    return load(name)
ctypes.cdll.LoadLibrary = refuse

for name in rra_ray.__all__:
    getattr(rra_ray, name)
for kind in [*KINDS, "lightgbm:LGBMClassifier"]:
    try:
        resolve(kind)
    except rra_ray.UserError as error:
        print(kind, error)
"""


@pytest.fixture
def long_tmpdir(tmp_path, monkeypatch):
    (folder := tmp_path / "var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_all_cores_count_and_openmp_keeps_to_one_thread(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 10)
    monkeypatch.setattr(os, "environ", {})
    assert cores.allowed_cores(tmp_path) == 10
    cores.limit_threads()
    assert os.environ == {"OMP_NUM_THREADS": "1"}


@pytest.mark.parametrize("glibc", [True, False])
def test_the_allocator_is_tuned_only_where_it_can_be(glibc, monkeypatch):
    calls = []
    library = type("C", (), {"mallopt": lambda *own: calls.append(own)} if glibc else {})
    monkeypatch.setattr(ctypes, "CDLL", lambda _: library)
    keep_freed_memory()
    assert bool(calls) == glibc


def test_a_long_tmpdir_holds_the_files_and_takes_sockets(long_tmpdir):
    private = make_private_folder()
    try:
        (folder,) = long_tmpdir.iterdir()
        assert private.resolve() == folder.resolve()
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        path = private / SOCKET
        assert len(bytes(path)) <= 103
        path.parent.mkdir(parents=True)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(path))
    finally:
        remove_private_folder(private)
    assert not private.is_symlink() and not any(long_tmpdir.iterdir())


def test_without_a_place_for_the_link_the_error_says_what_to_set(long_tmpdir, monkeypatch):
    monkeypatch.setattr(private_folder, "_SHORT", long_tmpdir / "absent")
    with pytest.raises(UserError, match="Set a shorter TMPDIR"):
        make_private_folder()
    assert not any(long_tmpdir.iterdir())


def test_without_libomp_only_lightgbm_fails_and_says_what_to_install():
    lines = subprocess.check_output([sys.executable, "-c", WITHOUT_LIBOMP], text=True).splitlines()
    assert [line.split()[0] for line in lines] == ["lightgbm", "lightgbm:LGBMClassifier"]
    assert all("brew install libomp" in line for line in lines)
