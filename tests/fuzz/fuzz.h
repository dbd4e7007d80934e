/* The fuzz targets, which are all in one program. Each feeds its bytes to one parser. */
#pragma once

#include "analysis/report.h"
#include "base/containers/buffer.h"

typedef void fuzz_target(struct bytes input);

fuzz_target fuzz_recording, fuzz_perf_data, fuzz_perf_stat, fuzz_trace, fuzz_acrn;
fuzz_target fuzz_time_traces, fuzz_ninja_log;
fuzz_target fuzz_probe, fuzz_spans, fuzz_remote;
fuzz_target fuzz_kallsyms, fuzz_jit_map, fuzz_events, fuzz_label;
fuzz_target fuzz_machine;
fuzz_target fuzz_elf, fuzz_python, fuzz_jvm, fuzz_node;
fuzz_target fuzz_waits;
fuzz_target fuzz_results;

/* Appends a recording whose one chunk has these records. */
void frame_records(struct bytes records, struct buffer *file);
/* Changes one event of a run of records, in place. Returns the new size, or 0 if it cannot. */
size_t mutate_records(uint8_t *data, size_t size, size_t room, unsigned int seed);

/* Analyses `source`, which it takes over, and writes the report in some of the formats. */
void report_on(struct source *source);
/* The same for the file at `path`, whose format is told by its content. */
void report_on_file(const char *path);

/* Below `count`, and always the same for one input. */
size_t input_choice(size_t count);

/* Both are of the one scratch file, which the next call overwrites. */
const char *scratch_with(struct bytes contents);
int scratch_emptied(const char **path);

/* Ends the run as a finding. */
#define REQUIRE(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, #condition))
_Noreturn void fail_at(const char *file, int line, const char *condition);
