"""Adds longpole's callback to the ad-hoc `ansible` command, which runs no callback unasked.

The probe puts this folder on PYTHONPATH for that one process. Importing this takes it off again.
If anything here fails, the recorder hears no tasks and keeps none of their arguments.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from typing import Any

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


def add_callback(manager: Any) -> None:
    from ansible.plugins.loader import callback_loader

    callback_loader.add_directory(os.path.join(os.path.dirname(HERE), "callback"))
    callback = callback_loader.get("longpole_run")
    if hasattr(callback, "_init_callback_methods"):  # from ansible-core 2.19
        callback._init_callback_methods()
    callback.set_options()
    manager._callback_plugins.append(callback)


def extend(manager_class: Any) -> None:
    load_theirs = manager_class.load_callbacks

    def load_callbacks(manager: Any) -> None:
        manager_class.load_callbacks = load_theirs
        load_theirs(manager)
        with contextlib.suppress(Exception):
            add_callback(manager)

    manager_class.load_callbacks = load_callbacks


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
