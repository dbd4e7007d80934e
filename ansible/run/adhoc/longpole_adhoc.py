"""Adds longpole's callback to the ad-hoc `ansible` command, which runs no callback unasked.

If anything here fails, the recorder hears no tasks and keeps none of their arguments.
"""

from __future__ import annotations

import contextlib
import os
from typing import Any

CALLBACKS = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "callback")


def add_callback(manager: Any) -> None:
    from ansible.plugins.loader import callback_loader

    callback_loader.add_directory(CALLBACKS)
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
