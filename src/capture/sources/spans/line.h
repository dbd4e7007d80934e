/* One line of the span protocol: VERB<tab>ID<tab>KEY=VALUE... See docs/reference/spans.md. */
#pragma once

#include "base/containers/buffer.h"

#define SPAN_SOCKET_PREFIX "longpole/spans/1/"
#define SPAN_LINE_LIMIT 16384
#define SPAN_ID_LIMIT 64

enum span_verb {
	SPAN_BEGIN,
	SPAN_SET,
	SPAN_END,
	SPAN_JOIN,
	SPAN_REMOTE, /* a command on another host, whose recording comes as a descriptor */
	SPAN_SSH_PHASE,
	SPAN_VERB_COUNT
};

/* The fields that are about the message. All others are attributes of the span. */
struct span_line {
	enum span_verb verb;
	char id[SPAN_ID_LIMIT + 1];
	char parent[SPAN_ID_LIMIT + 1]; /* empty if it is not given */
	int64_t time_ns;		/* this and the rest are UNKNOWN if not given */
	int64_t ago_ns;
	int64_t cpu_ns;
	int64_t lost;
};

enum span_parse {
	SPAN_PARSED,
	SPAN_SECRET, /* about no span: the attributes are values to mask */
	SPAN_COMMENT,
	SPAN_MALFORMED,
};

/* `text` lacks its line feed. Replaces the contents of `attributes` with a list. */
enum span_parse span_line_parse(struct bytes text, struct span_line *line,
				struct buffer *attributes);

/* Appends a tab and KEY=VALUE. */
void span_line_append_field(struct buffer *out, const char *key, struct bytes value);
