"""`cmake --install` and the .deb give a working program and library outside the checkout."""

import os

import pytest

from tests.support.installed import assert_builds_the_example, assert_runs_the_main_job
from tests.support.project import BINARY

pytestmark = pytest.mark.plain


def test_cmake_install(make_project, tmp_path):
    project = make_project()
    project.run("--install", BINARY.parent, "--prefix", tmp_path, program="cmake")
    assert_runs_the_main_job(project, tmp_path)
    assert_builds_the_example(make_project(), tmp_path)


def dpkg(project, root, *arguments):
    """Works on a database of its own under `root`, and keeps the package's scripts from the real ldconfig."""
    for folder in "info", "updates":
        (root / "var/lib/dpkg" / folder).mkdir(parents=True, exist_ok=True)
    project.write("stubs/ldconfig", "#!/bin/sh\n").chmod(0o755)
    options = [f"--root={root}", "--log=/dev/null", "--force-not-root,depends,bad-path,script-chrootless"]
    path = f"{project.folder}/stubs:{os.environ['PATH']}"
    project.run(*options, "--path-include=*", *arguments, program="dpkg", env={"PATH": path})


def test_the_debian_package(make_project, tmp_path):
    project = make_project()
    project.run("--config", BINARY.with_name("CPackConfig.cmake"), program="cpack")
    (package,) = project.folder.glob("tagsync_*.deb")
    needs = project.run("--field", package, "Depends", program="dpkg-deb").stdout
    assert "libhiredis" in needs and "libcurl" in needs and "tzdata" in needs
    assert "tzdata-legacy | libc6 (<< 2.38)" in needs  # where US/Eastern is, from Debian 13
    dpkg(project, tmp_path, "--install", package)
    assert_runs_the_main_job(project, tmp_path / "usr")
    assert_builds_the_example(make_project(), tmp_path / "usr")
    dpkg(project, tmp_path, "--remove", "tagsync")
    assert not (tmp_path / "usr").exists()
