"""The layer check of ./dev lint, on trees of one file."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/layers.py"


@pytest.mark.parametrize(
    ("file", "included", "complaint"),
    [
        ("mapping/compute/tags/a.c", '"mapping/model/event.h"', ""),
        ("sync/store/a.c", '"sync/redis/redis.h"', ""),
        ("sync/elastic/a.c", "<curl/curl.h>", ""),
        ("mapping/lang/a.h", '"mapping/model/event.h"', "a.h:1: cannot include mapping/model/event.h"),
        ("mapping/output/a.c", "<sync/base/retry.h>", "sync/base comes after mapping/output"),
        ("mapping/lang/a.c", '"mapping/base/../model/event.h"', "not a path from the root"),
        ("mapping/input/a.c", "<archive.h>", "no I/O"),
        ("sync/redis/a.c", '"sync/elastic/engine.h"', "comes after"),
        ("sync/elastic/a.c", '"sync/redis/redis.h"', "only sync/store"),
        ("sync/cli/a.c", '"sync/redis/redis.h"', "only sync/store"),
        ("sync/store/a.c", '"sync/elastic/engine.h"', "nothing of the engine"),
        ("sync/a.c", "<stdio.h>", "not listed"),
    ],
)
def test_an_include_is_judged(tmp_path: Path, file: str, included: str, complaint: str) -> None:
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"#include {included}\n")
    result = subprocess.run([sys.executable, SCRIPT, tmp_path], capture_output=True, text=True, check=False)
    assert result.returncode == (1 if complaint else 0)
    assert complaint in result.stderr
