/* The tags in the sources' queue: sources.c fills it, and sources_release.c empties it. */
#pragma once

enum observation {
	SAW_MESSAGE,
	SAW_FORK_BEGIN,
	SAW_PERF_RECORD,
	SAW_PERF_END,
	SAW_PROCESS,
	SAW_THREAD,
	SAW_REAPED,
	SAW_SPAN,
	SAW_ERRAND,
	SAW_KERNEL_RECORD,
	SAW_TRACE_NOTE,
};
