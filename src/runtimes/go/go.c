/* Go. Its frames are native ones, which the tables in its binaries name and unwind. */
#include "runtimes/go/pclntab.h"
#include "runtimes/loaded_elf.h"
#include "runtimes/runtime.h"

/* The end of the header of the note that holds Go's build id: its type, and then its name. */
#define BUILD_ID_NOTE "\4\0\0\0Go\0\0"

static const struct runtime_service services[] = {
	{ "[garbage collection]",
	  .functions = "runtime.gcBgMarkWorker|runtime.gcAssistAlloc|runtime.gcDrain|"
		       "runtime.gcStart|runtime.gcMarkDone|runtime.gcMarkTermination|runtime.GC|"
		       "runtime.bgsweep|runtime.bgscavenge|runtime.sweepone|"
		       "runtime.(*sweepLocked).sweep|runtime.wbBufFlush" },
	{ 0 },
};

/* Linkers put notes in a program's first page, so that core dumps have them. */
static enum runtime_match recognise(struct runtime_target *target, struct bytes maps,
				    struct runtime_version *version)
{
	struct maps_line program;
	char head[4096];

	if (!loaded_file_take(&maps, &program) ||
	    !remote_memory_read(&target->memory, program.start, head, sizeof(head)))
		return RUNTIME_TOO_EARLY;
	return memmem(head, sizeof(head), BUILD_ID_NOTE, sizeof(BUILD_ID_NOTE) - 1)
		       ? RUNTIME_FOUND
		       : RUNTIME_ABSENT;
}

const struct runtime go_runtime = {
	.frame_kind = FRAME_GO,
	.programs = "",
	.needs_perf = true,
	.services = services,
	.code_table = &go_pclntab,
	.recognise = recognise,
};
