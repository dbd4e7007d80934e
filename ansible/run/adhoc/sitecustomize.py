"""The way into the ad-hoc `ansible` command, for a Python that heeds PYTHONPATH.

The probe puts this folder on PYTHONPATH for that one process. Importing this takes it off again.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import sys

from longpole_adhoc import extend

HERE = os.path.dirname(os.path.abspath(__file__))
MANAGER_MODULE = "ansible.executor.task_queue_manager"


def restore_python_path() -> None:
    _, colon, theirs = os.environ.pop("PYTHONPATH", "").partition(":")
    if colon:
        os.environ["PYTHONPATH"] = theirs
    sys.path.remove(HERE)
    if colon and not theirs:  # alone it named no folder, but after ours it names the current one
        del sys.path[0]


def import_the_one_that_we_hide() -> None:
    ours = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, ours)


class ImportWatcher:
    """Finds no module. It only waits until Ansible has imported its task queue manager."""

    def find_spec(self, *arguments: object) -> None:
        if manager_class := getattr(sys.modules.get(MANAGER_MODULE), "TaskQueueManager", None):
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
            with contextlib.suppress(AttributeError):
                extend(manager_class)


restore_python_path()
sys.meta_path.insert(0, ImportWatcher())
import_the_one_that_we_hide()
