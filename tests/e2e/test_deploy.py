"""The cron lines and the systemd unit of examples/deploy, with their folder moved into a project."""

import re
import shutil

import pytest

from tests.support import ROOT, wait_until
from tests.support.faults import set_up
from tests.support.manual import run_script

pytestmark = pytest.mark.plain


def example(name, project):
    return (ROOT / "examples/deploy" / name).read_text().replace("/var/lib/tagsync", str(project.folder))


def test_cron_syncs_and_prints_only_when_unhealthy(project):
    set_up(project)
    table = example("tagsync.cron", project)
    setting = re.search(r"(?m)^TAGSYNC_CONFIG=.*", table)[0]
    sync, watchdog = re.findall(r"(?m)^[\d*]\S*(?: \S+){4} tagsync (.*)", table)

    def run(line):
        return run_script(project, f"export {setting}; cd /; logger() {{ cat; }}; {line} || true")

    assert "error" in run(watchdog).stderr
    assert "40 written" in run(sync).stdout
    quiet = run(watchdog)
    assert quiet.stdout + quiet.stderr == ""


def test_the_service_syncs_and_stops_cleanly(project):
    set_up(project)
    words = re.search(r"(?m)^ExecStart=tagsync (.*)", example("tagsync.service", project))[1].split()
    service = project.start(*words)
    wait_until(lambda: project.run("get", 40, code=None).code == 0)
    service.stop()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="the machine has no systemd")
def test_systemd_accepts_the_unit(project):
    unit = example("tagsync.service", project).replace("ExecStart=tagsync", f"ExecStart={project.binary}")
    verified = project.run("verify", project.write("tagsync.service", unit), program="systemd-analyze")
    assert "tagsync.service" not in verified.stderr
