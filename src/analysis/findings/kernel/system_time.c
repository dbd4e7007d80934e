/* A command's time was mostly the kernel's, and no more specific finding says why. */
#include "analysis/findings/kernel/kernel_use.h"
#include "analysis/findings/subtrees.h"
#include "analysis/steps/runners.h"
#include "base/patterns.h"

/* A shorter run's system time is that of starting it. */
#define LEAST_CPU_PER_RUN (100 * MILLISECOND)
#define LEAST_BULK_BYTES (2 * KIB)
#define MOST_NS_PER_BULK_BYTE 4
#define NOTABLE_COUNT 1000
/* A call that made a command slow by its number alone cannot have cost more than this each. */
#define MOST_NS_PER_CALL (100 * MICROSECOND)

/* System calls by libc's names for them, and its functions that hide some. Few jobs need many. */
static const struct known_call {
	const char *names;
	int saved_percent;
	const char *remedy;
} known_calls[] = {
	{ "close", 100,
	  "It likely calls `close` on every possible descriptor: use `close_range` or `closefrom`, "
	  "or lower `ulimit -n`." },
	{ "clock_gettime gettimeofday clock times getrusage", 80,
	  "Read the clock less often, or read CLOCK_MONOTONIC, which needs no system call unless "
	  "the machine's clock source is slow." },
	{ "getrandom getentropy arc4random*", 80,
	  "Ask for many random bytes at once, or seed a generator once and draw from that." },
	{ "mmap mmap64 munmap mremap madvise mprotect brk sbrk", 70,
	  "Map memory once and reuse it. With glibc's malloc, raise `MALLOC_MMAP_THRESHOLD_` and "
	  "`MALLOC_TRIM_THRESHOLD_`." },
	{ "pthread_create pthread_join clone clone3", 80, THREAD_POOL_REMEDY },
	{ "*futex* pthread_cond_* pthread_mutex_* sem_* lll_lock_*", 50,
	  "Its threads likely wake each other for each small task: hand the work over in "
	  "batches." },
	{ "getpwuid* getpwnam* getgrgid* getgrnam* getgrouplist", 90,
	  "Each lookup of a user or a group reads the database again: keep the answers." },
	{ "getpid getppid gettid get*uid get*gid uname getcwd getrlimit* sysinfo sched_getaffinity",
	  80, "The answer seldom changes: ask once, and keep it." },
	{ "*sigprocmask pthread_sigmask *sigaction swapcontext", 70,
	  "Set signal masks and handlers once, outside the loop." },
	{ "lseek* llseek", 70, "Keep track of the position, or use `pread` and `pwrite`." },
	{ "flock fcntl*", 70, "Lock or set up the file once for a whole batch." },
	{ "localtime mktime timelocal ctime strftime* tzset* tz_convert tzfile_read", 90,
	  "With `TZ` unset, glibc's `localtime` and the like check /etc/localtime at each call: "
	  "set `TZ=:/etc/localtime`." },
};

/* Large transfers are as cheap as moving that data can be. */
static bool is_bulk(const struct kernel_use *use)
{
	int64_t bytes = add_known(use->reads.bytes, use->writes.bytes);

	return bytes / max64(add_known(use->reads.count, use->writes.count), 1) >=
		       LEAST_BULK_BYTES &&
	       bytes >= use->system_ns / MOST_NS_PER_BULK_BYTE;
}

static const struct call_total *most_frequent(const struct report *report,
					      const struct kernel_use *use)
{
	const struct call_total *most = NULL;

	vector_for_each(total, &report->of_job->calls.totals)
		if (total->command == use->command && total->call != CALL_UNKNOWN &&
		    total->count > (most ? most->count : NOTABLE_COUNT))
			most = total;
	return most;
}

static void add_count(struct buffer *text, int64_t count, const char *what)
{
	if (count >= NOTABLE_COUNT)
		buffer_printf(text, "%s%s %s", text->size ? ", " : " It made ",
			      format_count(count).text, what);
}

static void add_transfers(struct buffer *text, struct transfers transfers, const char *calls)
{
	AUTO_FREE char *what =
		xasprintf("%s of %s in all", calls, format_size(transfers.bytes).text);

	add_count(text, transfers.count, what);
}

static void describe(struct buffer *text, const struct report *report, const struct kernel_use *use)
{
	const struct call_total *total = most_frequent(report, use);

	if (total && total->call != CALL_READ && total->call != CALL_WRITE) {
		AUTO_FREE char *what = xasprintf("calls of %s", call_name(total->call));

		add_count(text, total->count, what);
	}
	add_transfers(text, use->reads, "reads");
	add_transfers(text, use->writes, "writes");
	add_count(text, use->faults, "page faults");
	add_count(text, use->switches, "context switches");
	if (text->size)
		buffer_append_string(text, ".");
}

static const struct known_call *known_call_named(struct bytes name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_calls); i++)
		if (patterns_match(known_calls[i].names, name))
			return &known_calls[i];
	return NULL;
}

static const struct known_call *known_call_at(const struct report *report, stack_id stack)
{
	if (stack == NO_ID)
		return NULL;
	const struct function *function = profile_function_at(report->profile, stack);

	if (function->kind != FRAME_NATIVE ||
	    function_is_own(report->profile, &report->strings, function, NULL))
		return NULL;
	return known_call_named(function_plain_name(report->profile, &report->strings, function));
}

/* The probe counts some calls. Samples show others, by where the kernel returns to. */
static const struct known_call *find_call(const struct report *report, const struct kernel_use *use,
					  const struct hottest *place)
{
	const struct call_total *total = most_frequent(report, use);

	if (total && total->count >= use->system_ns / MOST_NS_PER_CALL)
		return known_call_named(bytes_of(call_name(total->call)));
	/* What the program itself called says more than the system call under that. */
	return known_call_at(report, place->entry) ?: known_call_at(report, place->function);
}

static const char *general_remedy(const struct kernel_use *use)
{
	return add_known(use->ns[CAUSE_READS], use->ns[CAUSE_WRITES]) > use->system_ns / 8
		       ? "Move that data in fewer and larger calls."
		       : "Make fewer system calls: `strace -c -f` shows which they are.";
}

static void examine(const struct report *report, struct findings *findings,
		    const struct kernel_use *use)
{
	const struct call_total *most = most_frequent(report, use);
	/* The probe times only those that fail, which never wait and are no part of a start. */
	int64_t closing_ns =
		most && most->call == CALL_CLOSE ? min64(most->total_ns, use->cpu_ns) : 0;
	int64_t kernel_ns = max64(use->system_ns, closing_ns);
	int64_t system_ns = kernel_ns - use->ns[CAUSE_FORKS];

	if (ratio(system_ns, use->cpu_ns) < 0.25 ||
	    (use->cpu_ns / use->run_count < LEAST_CPU_PER_RUN && closing_ns < system_ns / 2) ||
	    is_bulk(use) || kernel_use_is_copier(report, use) ||
	    use->ns[CAUSE_FAULTS] > system_ns / 2)
		return;
	struct hottest hottest = finding_hottest(report, use->name);
	const struct known_call *call = find_call(report, use, &hottest);
	struct kernel_waste waste = { use, NULL,
				      call ? kernel_with_callers_ns(system_ns) : system_ns };

	if ((!call && ratio(system_ns, use->cpu_ns) < 0.5) ||
	    !kernel_waste_is_worthwhile(report, findings, &waste))
		return;
	/* Of other calls, nothing says how many are needed. */
	waste.saving_ns = scale64(waste.saving_ns, call ? call->saved_percent : 50, 100);
	if (!finding_is_worthwhile(report, waste.saving_ns))
		return;
	AUTO_FREE char *name = finding_quote(report, use->name);
	AUTO_FREE char *place = kernel_describe_place(report, &hottest);
	AUTO(buffer_deinit) struct buffer counts = { 0 };

	describe(&counts, report, use);
	kernel_waste_claim(
		report, findings, &waste,
		finding_add(findings, waste.wall_ns, "%s spent %s in %s (%s of its CPU)%s.%s %s",
			    name, format_duration(kernel_ns).text,
			    kernel_ns > use->system_ns ? "system calls" : "the kernel",
			    format_share(kernel_ns, use->cpu_ns).text, place,
			    buffer_string(&counts), call ? call->remedy : general_remedy(use)));
}

void find_system_time(const struct report *report, struct findings *findings)
{
	AUTO(kernel_use_list_deinit) kernel_use_list uses = kernel_uses_of(report);

	vector_for_each(use, &uses)
		examine(report, findings, use);
}
