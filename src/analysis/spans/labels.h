/* What tasks are called, where several have one name: "command (site.yml:12)". */
#pragma once

#include "analysis/spans/spans.h"

/* Gives every span its `source`, `place` and `label`, once they all have their attributes. */
void spans_label(struct spans *spans, struct strings *strings);

/* `name`, which may be NO_ID, with the place of `span` if that has one. */
string_id label_with_place(struct strings *strings, string_id name, const struct span *span);
/* The end of a label from its place on, which must survive any cut. Empty if it has no place. */
struct bytes label_tail(struct bytes label);

/* A path from the name of its role on. Empty if it is in no folder of roles. */
struct bytes path_from_role(struct bytes path);

/* A task's file and line, from its `path`. The line is UNKNOWN if that has none. */
struct source_line {
	struct bytes file;
	int64_t line;
};

struct source_line source_line_from(struct bytes path);
