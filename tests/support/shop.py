"""examples/shop in a project, with the same data on every run."""

import sys
from typing import Any

from tests.support import ROOT
from tests.support.project import Project

SHOP = ROOT / "examples/shop"
SHOP_CLOCK = "2026-10-01 00:00:00"


def load_shop(project: Project, users: int = 600) -> Project:
    """Writes September 2026 and the configuration, and sets the clock to the month's end. Does not sync."""
    project.run(SHOP / "generate.py", ".", "--users", users, "--end", "2026-09-30", program=sys.executable)
    project.configure((SHOP / "tagsync.yaml").read_text())
    project.as_of = SHOP_CLOCK
    return project


def has_unsubscribed(document: dict[str, Any]) -> bool:
    return any(document.get(system, {}).get("unsubscribed_i") == 1 for system in ("crm", "mail"))
