"""The reference case of the last_visit mode."""

from pathlib import Path

CONFIG = """
    sources:
      visits: {files: visitlog.csv, user: session_id, session: session_id, time: req_time, event: req_url}
    funnels:
      walk:
        mode: last_visit
        steps: [a.html, b.html, c.html, d.html]
        strict: true
        interval: {from: a.html, to: b.html, over: 2h}
"""


def test_each_session_gets_its_labels(project):
    project.configure(CONFIG)
    project.write("visitlog.csv", Path(__file__).with_name("visitlog.csv").read_bytes())
    labels = {user: document["funnel"]["walk"]["label_s"] for user, document in project.preview().items()}
    expected = [["ordered", "interval"]] * 2 + [["ordered"]] * 2 + [["out_of_order"]] * 10
    assert labels == {f"s_{number:02}": label for number, label in enumerate(expected, 1)}
