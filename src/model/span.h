/*
 * A span is a named stretch of time that a job declares: a CI step, or one task on one host. Its
 * events carry attributes as a list of KEY=VALUE strings. docs/reference/spans.md defines the keys.
 */
#pragma once

#include "base/core.h"

enum span_kind {
	SPAN_USER,
	SPAN_PLAYBOOK,
	SPAN_PLAY,
	SPAN_ROLE,
	SPAN_TASK,
	SPAN_ITEM,
	SPAN_TEST,
	SPAN_PHASE, /* of a test: its set-up or teardown */
	SPAN_SLICE, /* these two are only ever imported */
	SPAN_ASYNC,
	SPAN_KIND_COUNT
};

const char *span_kind_name(enum span_kind kind);
/* SPAN_USER for a name that a job may not use. */
enum span_kind span_kind_named(struct bytes name);

struct attribute {
	struct bytes key;
	struct bytes value;
};

/* Without an equals sign, all is the key and the value's `data` is NULL. */
struct attribute attribute_from(struct bytes text);
/* The last value given to `key` in a list. Its `data` is NULL if there is none. */
struct bytes attribute_find(struct bytes list, const char *key);
/* Whether it is given, and not as 0. */
bool attribute_is_on(struct bytes list, const char *key);
