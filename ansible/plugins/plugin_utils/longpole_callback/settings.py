"""Finds the settings in force, as the attributes that docs/reference/ansible.md lists.

Each value is a number, a fixed word or the name of a plugin. Nothing is rendered.
"""

from __future__ import annotations

import contextlib
import re
import sys
from typing import Any

from ansible import constants, context
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.inventory import Cacheable
from ansible.vars.hostvars import HostVars

from .channel import Channel
from .patching import observe
from .worker import Ready, Worker

Attributes = dict[str, object]

# The others are done for all hosts at once under `linear`, and not under `free`.
META_OF_ONE_HOST = ("noop", "reset_connection", "end_host", "end_role", "role_complete")
TIME_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
CACHE_LINE = re.compile(rb"^cache *: *(true|yes|on)\b", re.IGNORECASE | re.MULTILINE)


def _flag(is_on: object) -> int | None:
    return 1 if is_on else None


def _number(value: object) -> int | str:
    return int(str(value)) if str(value).isdecimal() else "template"


def _keyword(value: object) -> int | str:
    """As written, a keyword may be any word for true or false."""
    with contextlib.suppress(TypeError):
        return int(boolean(value or False))
    return "template"


def _plugin(name: object) -> str:
    short = str(name).rpartition(".")[2]
    return short if re.fullmatch(r"\w{1,40}", short) else "other"


def _origin(option: str, **plugin: str) -> str:
    origin = str(constants.config.get_config_value_and_origin(option, **plugin)[1])
    if origin == "default":
        return origin
    return "environment" if origin.startswith("env:") else "file"


def _forks_origin() -> str:
    """The parser does not tell an option from its default."""
    is_given = any(word.startswith(("-f", "--fork")) for word in sys.argv[1:])
    if is_given or context.CLIARGS.get("forks") not in (None, constants.DEFAULT_FORKS):
        return "command_line"
    return _origin("DEFAULT_FORKS")


def _asks_for_cache(source: str) -> bool:
    with contextlib.suppress(OSError):
        if source.endswith((".yml", ".yaml")):
            with open(source, "rb") as file:
                return bool(CACHE_LINE.search(file.read(1 << 16)))
    return False


def _of_inventory(play: Any) -> Attributes:
    """Ansible has parsed it before any callback, and keeps no note of the plugins that it used."""
    plugins = [each.NAME for each in Cacheable.__subclasses__()
               if getattr(each, "NAME", "script") != "script"]
    if not plugins:
        return {}
    sources = play.get_variable_manager()._inventory._inventory.processed_sources
    is_cached = any(map(_asks_for_cache, sources))
    with contextlib.suppress(Exception):  # the plugin may not declare the option
        is_cached = is_cached or constants.config.get_config_value(
            "cache", plugin_type="inventory", plugin_name=plugins[0])
    return {"inventory": _plugin(plugins[0]), "inventory_cache": int(bool(is_cached))}


def _of_play(play: Any) -> Attributes:
    return {
        "forks_from": _forks_origin(),
        "gathering": _plugin(constants.DEFAULT_GATHERING),
        "gathering_from": _origin("DEFAULT_GATHERING"),
        "fact_cache": _plugin(constants.CACHE_PLUGIN),
        "fact_cache_from": _origin("CACHE_PLUGIN"),
        "gather_facts": None if play.gather_facts is None else _keyword(play.gather_facts),
        "max_fail_percentage": _flag(play.max_fail_percentage is not None),
    }


def _of_task(task: Any) -> Attributes:
    found: Attributes = {
        "throttle": _number(task.throttle or 0) or None,
        "run_once": _keyword(task.run_once) or None,
        "delegate_to": _flag(task.delegate_to),
        "any_errors_fatal": _keyword(task.any_errors_fatal) or None,
        "loop": _flag(task.loop is not None or task.loop_with),
        "gather_subset": _flag(task.args.get("gather_subset") not in (None, "all", ["all"])),
    }
    # From ansible-core 2.16, `retries` needs no `until`, and so has no default.
    if task.until or (task.retries and not task.fattributes["retries"].default):
        found.update(until=1, retries=_number(3 if task.retries is None else task.retries),
                     delay=_number(str(task.delay).removesuffix(".0")))
    if task.async_val:
        found.update({"async": _number(task.async_val), "poll": _number(task.poll)})
    return found


def _connection_origin(ready: Ready, option: str) -> str:
    name = ready.connection._load_name
    definition = constants.config.get_configuration_definitions("connection", name)[option]
    if any(variable["name"] in ready.variables for variable in definition.get("vars", ())):
        return "variable"
    return _origin(option, plugin_type="connection", plugin_name=name)


def _seconds(time: str) -> int | None:
    """As ssh writes a time, such as 1h30m. None for one that never ends."""
    return sum(int(count) * TIME_UNITS[unit]
               for count, unit in re.findall(r"(\d{1,9})([smhdw]?)", time)) or None


def _of_master(connection: Any) -> Attributes:
    """ssh takes the first value of each option."""
    arguments = " ".join(str(connection.get_option(option) or "") for option in
                         ("ssh_args", "ssh_common_args", "ssh_extra_args")).lower()
    options = dict(reversed(re.findall(r"control(master|persist|path)[\s=\"']+([^\s\"']+)",
                                       arguments)))
    has_path = options.get("path") != "none"
    return {
        "multiplexing": int(has_path and all(options.get(option, "no") not in ("no", "false")
                                             for option in ("master", "persist"))),
        "control_persist": _seconds(options.get("persist", "")),
        "control_path": None if has_path else 0,
    }


def _of_connection(ready: Ready) -> Attributes:
    connection, become = ready.connection, ready.connection.become
    found: Attributes = {
        "connection": _plugin(connection._load_name),
        "become": _plugin(become.name) if become else 0,
    }
    with contextlib.suppress(KeyError):
        found.update(
            pipelining=int(bool(connection.get_option("pipelining"))),
            pipelining_from=_connection_origin(ready, "pipelining"),
            can_pipeline=int(bool(
                connection.has_pipelining and not connection.always_pipeline_modules
                and (not become or getattr(become, "pipelining", become.name != "su"))
                and not constants.DEFAULT_KEEP_REMOTE_FILES
                and not ready.executor._task.async_val)))
    if found["connection"] == "ssh":
        found.update(_of_master(connection),
                     ssh_args_from=_connection_origin(ready, "ssh_args"))
    return found


class Settings:
    """A setting that cannot be found is left out, and so stays unknown."""

    def __init__(self, channel: Channel, worker: Worker) -> None:
        self.channel = channel
        self.play = ""
        self.host = ""  # of the latest task, which in a worker is its own
        self.flags: set[str] = set()
        self.by_task: dict[str, Attributes] = {}
        self.sent: Attributes = {}
        worker.on_connection(self.connection_ready)
        observe(HostVars, "raw_get", self.see_hostvars)

    def of_play(self, span: str, play: Any) -> Attributes:
        self.play, self.host, self.flags, self.by_task = span, "", set(), {}
        found: Attributes = {}
        with contextlib.suppress(Exception):
            found.update(_of_play(play))
            found.update(_of_inventory(play))
        return found

    def of_task(self, host: str, task: Any) -> Attributes:
        self.host = host
        if task._uuid not in self.by_task:
            try:
                self.by_task[task._uuid] = _of_task(task)
            except Exception:
                self.by_task[task._uuid] = {}
                self.flag_play("keywords_lost")
        return self.by_task[task._uuid]

    def flag_play(self, key: str) -> None:
        if self.play and key not in self.flags:
            self.flags.add(key)
            self.channel.send("set", self.play, **{key: 1})

    def task_announced(self, task: Any) -> None:
        if (str(task.action).rpartition(".")[2] == "meta" and not task.implicit
                and task.args.get("_raw_params") not in META_OF_ONE_HOST):
            self.flag_play("meta")

    def see_hostvars(self, arguments: tuple[Any, ...], result: Any) -> None:
        """Only the use shows it, since it may be in a template or in any variable."""
        with contextlib.suppress(Exception):
            if arguments[1] != self.host:
                self.flag_play("hostvars")

    def connection_ready(self, ready: Ready) -> None:
        if (found := _of_connection(ready)) != self.sent:
            self.sent = found
            self.channel.send("set", ready.span, **found)
