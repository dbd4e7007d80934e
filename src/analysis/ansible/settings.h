/*
 * The settings that were in force for a play, or for a task on a host. They are attributes of its
 * span, and docs/reference/ansible.md says what each means. An old recording has none.
 */
#pragma once

#include "analysis/spans/spans.h"

/* Who tells of a setting. A keyword is sent only if it is on, and the others always. */
enum setting_scope {
	SCOPE_PLAY,
	SCOPE_PLAY_KEYWORD,
	SCOPE_TASK_KEYWORD,
	SCOPE_WORKER, /* unknown for a task that was skipped before it had a connection */
	SCOPE_RUN,    /* the same, but it describes one run and is no setting to list */
};

/* A play's strategy and forks are fields of its span. Each value is 0 or 1, unless it says. */
/* clang-format off */
#define SETTINGS(each) \
	each(GATHERING, "gathering", SCOPE_PLAY) /* implicit, explicit or smart */ \
	each(FACT_CACHE, "fact_cache", SCOPE_PLAY) /* its plugin; `memory` is the default */ \
	each(GATHER_FACTS, "gather_facts", SCOPE_PLAY) /* unknown if the play does not say */ \
	each(INVENTORY, "inventory", SCOPE_PLAY) /* a plugin that can cache, if one was used */ \
	each(INVENTORY_CACHE, "inventory_cache", SCOPE_PLAY) \
	each(SERIAL, "serial", SCOPE_PLAY_KEYWORD) \
	each(MAX_FAIL_PERCENTAGE, "max_fail_percentage", SCOPE_PLAY_KEYWORD) \
	each(META, "meta", SCOPE_PLAY_KEYWORD) /* it ran a `meta` task that concerns all hosts */ \
	each(HOSTVARS, "hostvars", SCOPE_PLAY_KEYWORD) /* a host read another's variables */ \
	each(THROTTLE, "throttle", SCOPE_TASK_KEYWORD) /* a number */ \
	each(RUN_ONCE, "run_once", SCOPE_TASK_KEYWORD) \
	each(DELEGATE_TO, "delegate_to", SCOPE_TASK_KEYWORD) \
	each(ANY_ERRORS_FATAL, "any_errors_fatal", SCOPE_TASK_KEYWORD) \
	each(LOOP, "loop", SCOPE_TASK_KEYWORD) \
	each(UNTIL, "until", SCOPE_TASK_KEYWORD) \
	each(RETRIES, "retries", SCOPE_TASK_KEYWORD) /* a number, with `until` */ \
	each(DELAY, "delay", SCOPE_TASK_KEYWORD) /* seconds, with `until` */ \
	each(ASYNC, "async", SCOPE_TASK_KEYWORD) /* seconds */ \
	each(POLL, "poll", SCOPE_TASK_KEYWORD) /* seconds, with `async` */ \
	each(GATHER_SUBSET, "gather_subset", SCOPE_TASK_KEYWORD) /* it is other than `all` */ \
	each(LOOP_PAUSE, "loop_pause", SCOPE_TASK_KEYWORD) \
	each(ITEM_OPTION, "item_option", SCOPE_RUN) /* the one that a loop varies; or 0 */ \
	each(WORK, "work_ns", SCOPE_RUN) /* as `command` and `shell` timed their commands */ \
	each(SLEEP, "sleep", SCOPE_RUN) /* seconds between a wait's checks; 0 if it has none */ \
	each(FIRST_SLEEP, "first_sleep", SCOPE_RUN) /* seconds before the first of them */ \
	each(CONTROL_PERSIST, "control_persist", SCOPE_WORKER) /* seconds, unless for ever */ \
	each(CONTROL_PATH, "control_path", SCOPE_WORKER) /* sent only as 0, for `none` */ \
	each(CONNECTION, "connection", SCOPE_WORKER) /* its plugin, such as `ssh` */ \
	each(BECOME, "become", SCOPE_WORKER) /* its plugin, such as `sudo`; or 0 */ \
	each(PIPELINING, "pipelining", SCOPE_WORKER) \
	each(CAN_PIPELINE, "can_pipeline", SCOPE_WORKER) /* that setting has an effect */ \
	each(MULTIPLEXING, "multiplexing", SCOPE_WORKER) /* by Ansible's own arguments to ssh */
/* clang-format on */

enum setting {
#define AS_ENUM(name, key, scope) SETTING_##name,
	SETTINGS(AS_ENUM)
#undef AS_ENUM
	SETTING_COUNT
};

enum toggle {
	TOGGLE_UNKNOWN,
	TOGGLE_OFF,
	TOGGLE_ON, /* any value but 0, and also a template */
};

/* Where a value came from. Each overrides those before it. */
enum origin {
	ORIGIN_UNKNOWN,
	ORIGIN_DEFAULT,
	ORIGIN_FILE, /* ansible.cfg */
	ORIGIN_ENVIRONMENT,
	ORIGIN_COMMAND_LINE,
	ORIGIN_VARIABLE,
};

const char *setting_key(enum setting setting);
enum setting_scope setting_scope(enum setting setting);
/* NULL for ORIGIN_UNKNOWN. */
const char *origin_name(enum origin origin);

/* In all of these, `span` is a play or is in one. A task has the settings of its play too. */

/* Its `data` is NULL if it was not sent. */
struct bytes setting_text(const struct spans *spans, const struct span *span, enum setting setting);
enum toggle setting_toggle(const struct spans *spans, const struct span *span,
			   enum setting setting);
/* UNKNOWN if it was not sent, or is a template. */
int64_t setting_number(const struct spans *spans, const struct span *span, enum setting setting);
/* `option` is "forks", "gathering", "fact_cache", "pipelining" or "ssh_args". */
enum origin setting_origin(const struct spans *spans, const struct span *span, const char *option);
