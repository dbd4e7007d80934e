"""A user's own callback, which logs what Ansible itself says has run."""

import json

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NEEDS_ENABLED = True

    def v2_runner_on_start(self, host, task):
        with open("tasks.log", "a") as log:
            print(json.dumps([host.get_name(), task.get_path()]), file=log)
