"""`cmake --install` and the .deb give a working program and library outside the checkout."""

import pytest

from tests.support.installed import assert_builds_the_example, assert_runs_the_main_job
from tests.support.project import BINARY

pytestmark = pytest.mark.plain


def test_cmake_install(make_project, tmp_path):
    project = make_project()
    project.run("--install", BINARY.parent, "--prefix", tmp_path, program="cmake")
    assert_runs_the_main_job(project, tmp_path)
    assert_builds_the_example(make_project(), tmp_path)


def test_the_debian_package(make_project, tmp_path):
    project = make_project()
    project.run("--config", BINARY.with_name("CPackConfig.cmake"), program="cpack")
    (package,) = project.folder.glob("tagsync_*.deb")
    needs = project.run("--field", package, "Depends", program="dpkg-deb").stdout
    assert "libhiredis" in needs and "libcurl" in needs and "tzdata" in needs
    project.run("--extract", package, tmp_path, program="dpkg-deb")
    assert_runs_the_main_job(project, tmp_path / "usr")
    assert_builds_the_example(make_project(), tmp_path / "usr")
