/* What a format of `longpole export` provides, and the list of all formats. */
#pragma once

#include <stdio.h>

#include "analysis/report.h"

/* Each is a `const struct export_format`. Help and errors name them in this order. */
/* clang-format off */
#define EXPORT_FORMATS(each) \
	each(trace_json_format) \
	each(perfetto_format) \
	each(otlp_format) \
	each(pprof_format) \
	each(folded_format) \
	each(hgrm_format) \
	each(hlog_format) \
	each(acrn_csv_format)
/* clang-format on */

/* Is told of what the output has to leave out or make up. It takes over `warning`. */
typedef void warning_sink(struct error *warning);

/* It leaves write errors in `out` for the caller to find. */
typedef struct error *report_writer(FILE *out, const struct report *report, warning_sink *warn);

/* Takes the JSON bodies of HTTP requests. Each is valid only during the call. */
struct request_sink {
	void (*handler)(void *context, struct bytes body);
	void *context;
};

enum push_protocol {
	PUSH_PYROSCOPE,
	PUSH_OTLP
};

struct export_format {
	const char *name;
	const char *help; /* one line, of up to 66 columns */
	bool is_binary;
	bool needs_samples;
	bool is_of_totals; /* of a kind of input that may be an empty file */
	report_writer *write;

	/* NULL unless it can be pushed. Each request is within the limits of a default server. */
	struct error *(*write_requests)(struct request_sink sink, const struct report *report,
					warning_sink *warn);
	enum push_protocol protocol;
};

#define DECLARE_EXPORT_FORMAT(name) extern const struct export_format name;
EXPORT_FORMATS(DECLARE_EXPORT_FORMAT)

/* Ends in NULL. */
extern const struct export_format *const export_formats[];

/* For formats that need a date. An input with none is taken to end now, with a warning. */
int64_t export_start_unix_ns(const struct report *report, warning_sink *warn);
