/* What clang's -ftime-trace means by its events. */
#pragma once

#include "import/trace_event/json.h"
#include "model/event.h"

enum slice_role clang_role_of(struct bytes name);
/* Whether the `detail` of such a slice is known to be the name of some code. */
bool clang_names_code(struct bytes name);
/* From clang 19 on, a header is an async pair, although headers nest as they did before. */
bool clang_is_async_header(const struct trace_event *event);
/* Whether a file that starts so is a time trace. */
bool clang_trace_may_start(struct bytes start);
/* The name of the unit that a trace is of. */
struct bytes clang_unit_name(struct bytes path);
