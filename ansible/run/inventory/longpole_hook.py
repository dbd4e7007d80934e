"""The way into the ad-hoc `ansible` command under `python -E`, as pipx runs it.

Ansible takes this for its first inventory plugin. Importing it leaves Ansible's settings as the
user made them.
"""

from __future__ import annotations

import contextlib
import os
import runpy
from pathlib import Path

from ansible import constants
from ansible.plugins.inventory import BaseInventoryPlugin
from ansible.plugins.loader import inventory_loader


def restore(setting: str, variable: str, separator: str) -> list[str]:
    """Ours is the first in the variable."""
    _, found, theirs = os.environ.pop(variable, "").partition(separator)
    if found:
        os.environ[variable] = theirs
    value: list[str] = constants.config.get_config_value(setting, variables=vars(constants))
    setattr(constants, setting, value)
    return value


class InventoryModule(BaseInventoryPlugin):  # type: ignore[misc]
    def verify_file(self, path: str) -> bool:
        return False


being_loaded = constants.INVENTORY_ENABLED  # Ansible is at the first of these
being_loaded[1:] = restore("INVENTORY_ENABLED", "ANSIBLE_INVENTORY_ENABLED", ",")
inventory_loader.config = restore("DEFAULT_INVENTORY_PLUGIN_PATH", "ANSIBLE_INVENTORY_PLUGINS", ":")
inventory_loader._clear_caches()
with contextlib.suppress(Exception):
    from ansible.executor.task_queue_manager import TaskQueueManager

    runpy.run_path(str(Path(__file__).resolve().parents[1] / "adhoc/longpole_adhoc.py"))["extend"](
        TaskQueueManager)
