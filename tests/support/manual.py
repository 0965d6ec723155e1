"""Takes examples out of the manual, and runs them."""

import os
import re

from tests.support import ROOT
from tests.support.process import Result
from tests.support.project import Project


def blocks(page: str, language: str) -> list[str]:
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text())


def run_script(project: Project, script: str) -> Result:
    path = f"{project.binary.parent}:{os.environ['PATH']}"
    return project.run("-euc", script, program="sh", env={"PATH": path})
