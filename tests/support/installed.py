"""What an installed copy of tagsync must be able to do, with no help from the checkout."""

import gzip
import json
import sys
from pathlib import Path

from tests.support import ROOT
from tests.support.project import Project
from tests.support.shop import SHOP_CLOCK


def assert_example_works(project: Project, example: Path, **env: str) -> None:
    project.configure((ROOT / "examples/library/tagsync.yaml").read_text())
    profile, *members = project.run(program=example, env=env).stdout.splitlines()
    assert json.loads(profile) == {"user_id": "1001", "model": {"churn_d": 0.91}}
    assert members == ["at risk: 1001"]


def assert_runs_the_main_job(project: Project, prefix: Path) -> None:
    project.binary = prefix / "bin/tagsync"
    generator = prefix / "share/doc/tagsync/examples/shop/generate.py"
    project.run(generator, ".", "--users", 200, "--end", "2026-09-30", program=sys.executable)
    project.configure((project.folder / "tagsync.yaml").read_text())

    assert project.sync(as_of=SHOP_CLOCK)["documents_written"] == 200
    documents = project.assert_index_equals_preview()
    buyers = [u for u, d in documents.items() if d["usage"]["orders_i"] and not d["crm"]["unsubscribed_i"]]
    exported = project.run("export", "usage.orders_i > 0").csv_rows
    assert buyers and sorted(row["user_id"] for row in exported) == sorted(buyers)
    assert ".TH TAGSYNC" in gzip.decompress((prefix / "share/man/man1/tagsync.1.gz").read_bytes()).decode()


def assert_builds_the_example(project: Project, prefix: Path) -> None:
    (pc_file,) = prefix.rglob("tagsync.pc")
    search = {"PKG_CONFIG_PATH": str(pc_file.parent)}
    flags = project.run("--cflags", "--libs", "tagsync", program="pkg-config", env=search).stdout.split()
    source = prefix / "share/doc/tagsync/examples/library/push_get_walk.c"
    project.run("-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", source, *flags, program="cc")
    assert_example_works(project, project.folder / "a.out", LD_LIBRARY_PATH=str(pc_file.parents[1]))
