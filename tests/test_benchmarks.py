import json
import sys

import pytest

from tests.support.processes import run

ROWS = ["page", "disk", "reads"]


@pytest.mark.timeout(400)
def test_a_tiny_run_counts_every_record_and_reaches_every_route(tmp_path):
    tiny = [
        "--here",
        "--quick",
        "--scale=0.01",
        "--budget=0.1",
        "--home",
        tmp_path,
        "--json",
        tmp_path / "figures.json",
    ]
    done = run(sys.executable, "-m", "benchmarks", *tiny, "--only", ",".join(ROWS), check=False, timeout=390)

    assert done.returncode == 0, done.stdout + done.stderr
    rows = json.loads((tmp_path / "figures.json").read_text())["rows"]
    assert list(rows) == ROWS
    for row in rows.values():
        checks = [check for check in row["checks"] if check["tool"] == "warlock"]
        assert checks and all(check["recorded"] == check["sent"] > 0 for check in checks)
        assert f"| {row['title']} | {row['targets'][0]['measure']} |" in done.stdout
