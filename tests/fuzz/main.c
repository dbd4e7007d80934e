/* fuzz --TARGET [libFuzzer's arguments]. libFuzzer passes over flags that have two dashes. */
#include "fuzz.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "base/bytes.h"
#include "base/io/file.h"

/* libFuzzer's own limit is by the clock, which a busy machine would trip. */
#define CPU_SECONDS_PER_INPUT 5

static const struct target {
	const char *flag;
	fuzz_target *run;
} targets[] = {
	{ "--recording", fuzz_recording },
	{ "--probe", fuzz_probe },
	{ "--spans", fuzz_spans },
	{ "--perf-data", fuzz_perf_data },
	{ "--perf-stat", fuzz_perf_stat },
	{ "--trace", fuzz_trace },
	{ "--acrn", fuzz_acrn },
	{ "--kallsyms", fuzz_kallsyms },
	{ "--machine", fuzz_machine },
	{ "--events", fuzz_events },
	{ "--jit-map", fuzz_jit_map },
	{ "--elf", fuzz_elf },
	{ "--remote", fuzz_remote },
	{ "--python", fuzz_python },
	{ "--time-traces", fuzz_time_traces },
	{ "--ninja-log", fuzz_ninja_log },
	{ "--waits", fuzz_waits },
	{ "--results", fuzz_results },
	{ "--jvm", fuzz_jvm },
	{ "--node", fuzz_node },
	{ "--label", fuzz_label },
};

static fuzz_target *chosen;
static uint64_t input_hash;
static int scratch_fd;
static char scratch_path[32];

void fail_at(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
	abort();
}

size_t input_choice(size_t count)
{
	return (input_hash >> 32) % count;
}

int scratch_emptied(const char **path)
{
	REQUIRE(!ftruncate(scratch_fd, 0) && !lseek(scratch_fd, 0, SEEK_SET));
	*path = scratch_path;
	return scratch_fd;
}

const char *scratch_with(struct bytes contents)
{
	const char *path;

	REQUIRE(file_write_all(scratch_emptied(&path), contents));
	return path;
}

static void give_up(int signal)
{
	abort(); /* libFuzzer then shows where, and saves the input */
}

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(targets) && *argc > 1; i++)
		if (!strcmp((*argv)[1], targets[i].flag))
			chosen = targets[i].run;
	if (!chosen) {
		fputs("The first argument must be one of these:\n", stderr);
		for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
			fprintf(stderr, "%s\n", targets[i].flag);
		exit(2);
	}
	unsetenv("DEBUGINFOD_URLS"); /* no server is to be asked for made-up build ids */
	signal(SIGPROF, give_up);
	scratch_fd = memfd_create("input", MFD_CLOEXEC);
	snprintf(scratch_path, sizeof(scratch_path), "/proc/self/fd/%d", scratch_fd);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes input = { (const char *)data, size };

	input_hash = text_hash(input);
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = CPU_SECONDS_PER_INPUT },
		  NULL);
	chosen(input);
	setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL);
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	bool by_event = (chosen == fuzz_recording || chosen == fuzz_remote) && seed % 4;

	return (by_event ? mutate_records(data, size, room, seed) : 0)
		       ?: LLVMFuzzerMutate(data, size, room);
}
