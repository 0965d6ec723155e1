"""Whole builds of the last commit, from a git URL: too slow for every run. ./dev test --release-checks"""

import os

import pytest

from tests.support import ROOT
from tests.support.installed import assert_builds_the_example, assert_runs_the_main_job


@pytest.mark.parametrize("compiler, hiredis", [("clang", "system"), ("gcc", "1.x")])
def test_a_clone_builds_without_warnings_and_runs_the_main_job(make_project, tmp_path, compiler, hiredis):
    project = make_project()
    source, build, prefix = tmp_path / "source", tmp_path / "build", tmp_path / "installed"
    options = [f"-DCMAKE_C_COMPILER={compiler}", "-DTAGSYNC_WERROR=ON", f"-DCMAKE_INSTALL_PREFIX={prefix}"]
    if hiredis == "1.x":
        home = os.environ["TAGSYNC_HIREDIS_1"]
        options += [f"-DCMAKE_PREFIX_PATH={home}", f"-DCMAKE_INSTALL_RPATH={home}/lib"]

    project.run("clone", ROOT.as_uri(), source, program="git")
    project.run("-S", source, "-B", build, "-G", "Ninja", *options, program="cmake")
    built = project.run("--build", build, "--target", "install", program="cmake", timeout=1800)
    assert "warning" not in built.stdout + built.stderr
    project.run("-rf", source, build, program="rm")

    if hiredis == "1.x":
        linked = project.run(prefix / "bin/tagsync", program="ldd").stdout
        assert "libhiredis.so.1" in linked and "libhiredis.so.0" not in linked
    assert_runs_the_main_job(project, prefix)
    assert_builds_the_example(make_project(), prefix)
