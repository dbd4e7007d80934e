"""Where perf is refused, Python's stacks are read only from the job's own processes."""

import errno
import subprocess

from harness import PYTHON

BURN = """
import time
def {name}():
    end = time.process_time() + 0.15
    while time.process_time() < end:
        pass
{name}()
"""


def test_an_outsider_that_has_the_ring_is_not_read(anywhere):
    anywhere.perf_errno = errno.EPERM
    for name in "of_the_job", "of_an_outsider":
        anywhere.write(f"{name}.py", BURN.format(name=name))
    recorder = anywhere.start_run(
        "sh", "-c", 'echo "LD_PRELOAD=$LD_PRELOAD LONGPOLE_CHANNEL=$LONGPOLE_CHANNEL" >channel;'
        f"read -r go; {PYTHON} of_the_job.py", stdin=subprocess.PIPE)
    anywhere.call("env", *anywhere.wait_for_file("channel").split(), PYTHON, "of_an_outsider.py")
    recorder.communicate("go\n")
    stacks = anywhere.call("longpole", "export", "--format", "folded").stdout
    assert "of_the_job" in stacks and "of_an_outsider" not in stacks
