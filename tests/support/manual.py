"""Takes examples out of the manual, and runs them."""

import os
import re

from tests.support import ROOT
from tests.support.process import Result
from tests.support.project import Project


def blocks(page: str, language: str) -> list[str]:
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text())


def table(page: str, heading: str) -> list[list[str]]:
    """The rows of the table whose first line starts with `heading`, each cell without its backticks."""
    lines = (ROOT / page).read_text().partition(f"\n| {heading}")[2].partition("\n\n")[0].splitlines()[2:]
    assert lines, f"{page} has no table of {heading}"
    return [[cell.strip().replace("`", "") for cell in line.split("|")[1:-1]] for line in lines]


def run_script(project: Project, script: str) -> Result:
    path = f"{project.binary.parent}:{os.environ['PATH']}"
    return project.run("-euc", script, program="sh", env={"PATH": path})
