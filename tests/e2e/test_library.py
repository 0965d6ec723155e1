"""The public C API, through its shared library."""

import json
import re
import socket

import pytest

from tests.support import ROOT
from tests.support.installed import assert_example_works
from tests.support.project import BINARY

STATUSES = re.findall(r"^    TS_(?:ERR_)?(\w+)", (ROOT / "include/tagsync/error.h").read_text(), re.M)
CONFIG = """
    sources:
      crm: {kind: tags, user: user_id}
    suppress: crm.unsubscribed_i = 1
"""
CUSTOMERS = "user_id,crm.age_i,crm.unsubscribed_i\n1,30,0\n2,40,0\n3,50,1\nann,60,0\n"


def calls(project, *words, **settings):
    """Each call's output and status."""
    result = project.run(*words, program=BINARY.with_name("library_driver"), **settings)
    lines = (line.rsplit("-> ", 1) for line in result.stdout.splitlines())
    return [(output.strip(), STATUSES[int(status)]) for output, status in lines]


def test_the_example_pushes_gets_and_walks(project):
    assert_example_works(project, BINARY.with_name("push_get_walk"))


def test_one_client_sees_its_own_later_pushes(project):
    project.configure(CONFIG)
    _, first_get, walk, second_push, second_get, new_tag_walk, nobody, stopped, mistake = calls(
        project,
        *("push", "crm", CUSTOMERS),
        *("get", "1.0"),
        *("walk", "crm.age_i >= 40"),
        *("push", "crm", '{"user_id": 1, "crm.age_i": 31, "crm.city_s": "Cork"}\n'),
        *("get", "1"),
        *("walk", "crm.city_s = 'Cork'"),
        *("get", "9"),
        *("first", "crm.age_i >= 0"),
        *("walk", "crm.aeg_i > 1"),
    )
    assert json.loads(first_get[0]) == {"user_id": "1", "crm": {"age_i": 30, "unsubscribed_i": 0}}
    assert (sorted(walk[0].split()), walk[1]) == (["2", "ann"], "OK")
    assert second_push == ("stored=1 written=1", "OK")
    assert json.loads(second_get[0]) == project.documents()["1"]
    assert json.loads(second_get[0])["crm"] == {"age_i": 31, "city_s": "Cork", "unsubscribed_i": 0}
    assert new_tag_walk == ("1", "OK")
    assert nobody == ("null", "NOT_FOUND")
    assert (len(stopped[0].split()), stopped[1]) == (1, "STOPPED")
    assert mistake == ("", "CONFIG")


def test_a_rejected_cell_is_an_error_and_the_rest_goes_through(project):
    project.configure(CONFIG)
    assert calls(project, "push", "crm", "user_id,crm.age_i\n1,old\n2,40\n")[0][1] == "DATA"
    assert project.documents()["2"]["crm"] == {"age_i": 40}


def test_a_push_without_the_engine_is_stored_and_delivered_later(project):
    project.configure(CONFIG)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        down = {"TAGSYNC_ES_URL": f"http://127.0.0.1:{not_listening.getsockname()[1]}"}
        assert calls(project, "push", "crm", CUSTOMERS, env=down) == [("stored=1 written=0", "UNAVAILABLE")]
    assert project.sync()["documents_written"] == 4


def test_mistakes_are_reported(project):
    assert "tagsync.yaml" in project.run(program=BINARY.with_name("library_driver"), code=2).stderr
    project.configure(CONFIG)
    assert [status for _, status in calls(project, "get", "1", "push", "cmr", CUSTOMERS)] == [
        "REFUSED",
        "CONFIG",
    ]


@pytest.mark.plain
def test_the_library_exports_exactly_what_its_header_declares(project):
    declared = re.findall(r"^\w+ (ts_\w+)\(", (ROOT / "include/tagsync/client.h").read_text(), re.M)
    symbols = project.run("-D", "--defined-only", "-j", BINARY.with_name("libtagsync.so"), program="nm")
    assert declared and sorted(symbols.stdout.split()) == sorted(declared)
