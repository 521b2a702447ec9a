import random
import subprocess
import sys

from traces.context import new_id


def test_the_apps_seed_does_not_repeat_an_id_and_an_id_does_not_move_the_apps_generator():
    before, ids = random.getstate(), set()
    for _ in range(2):
        random.setstate(before)
        ids.add(new_id())
        assert random.getstate() == before
    assert len(ids) == 2


def test_a_fork_does_not_repeat_an_id():
    code = "import os; from traces.context import new_id; new_id(); os.fork(); os.write(1, f'{new_id()} '.encode())"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert len(set(output.split())) == 2
