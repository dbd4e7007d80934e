#include "capture/machine/fault_costs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "capture/machine/cache.h"

#define CACHE_NAME "fault-costs"
#define PAGES 512
#define ROUNDS 5

/* On the CPU clock, so that a busy machine does not inflate it. */
static int64_t write_pages(volatile char *pages)
{
	size_t page_size = (size_t)getpagesize();
	int64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	for (size_t page = 0; page < PAGES; page++)
		pages[page * page_size]++;
	return (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / PAGES;
}

static struct fault_costs measure_round(char *pages)
{
	struct fault_costs costs = FAULT_COSTS_UNKNOWN;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return costs;
	pid_t child = fork();

	if (!child) {
		int64_t cost = write_pages(pages);

		_exit(write(ends[1], &cost, sizeof(cost)) < 0);
	}
	close(ends[1]);
	if (child > 0 && waitpid(child, NULL, 0) == child &&
	    read(ends[0], &costs.child_ns, sizeof(costs.child_ns)) > 0)
		costs.parent_ns = write_pages(pages);
	close(ends[0]);
	return costs;
}

static int64_t median(int64_t *values)
{
	qsort(values, ROUNDS, sizeof(*values), compare64_at);
	return values[ROUNDS / 2];
}

static struct fault_costs measure(void)
{
	size_t size = (size_t)getpagesize() * PAGES;
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int64_t parent[ROUNDS], child[ROUNDS];

	if (pages == MAP_FAILED)
		return FAULT_COSTS_UNKNOWN;
	madvise(pages, size, MADV_NOHUGEPAGE);
	write_pages(pages);
	for (int round = 0; round < ROUNDS; round++) {
		struct fault_costs costs = measure_round(pages);

		parent[round] = costs.parent_ns;
		child[round] = costs.child_ns;
	}
	munmap(pages, size);
	return (struct fault_costs){ median(parent), median(child) };
}

/* A home directory may be shared between machines, and a new kernel changes the costs. */
static char *cache_key(void)
{
	struct utsname host = { 0 };

	uname(&host);
	return xasprintf(" %s %s %s\n", host.nodename, host.release, host.machine);
}

struct fault_costs fault_costs_get(const struct user *job_user)
{
	AUTO_FREE char *path = cache_path(CACHE_NAME, CACHE_READ, job_user);
	AUTO_FREE char *key = cache_key();
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct fault_costs costs = { .is_cached = true };
	char *rest;

	if (!path || !file_read_at(AT_FDCWD, path, &text))
		return measure();
	costs.parent_ns = strtoll(text.data, &rest, 10);
	costs.child_ns = strtoll(rest, &rest, 10);
	return costs.parent_ns > 0 && costs.child_ns > 0 && !strcmp(rest, key) ? costs : measure();
}

void fault_costs_save(struct fault_costs costs, const struct user *job_user)
{
	if (costs.is_cached)
		return;
	AUTO_FREE char *path = cache_path(CACHE_NAME, CACHE_WRITE, job_user);
	AUTO_FREE char *key = cache_key();
	AUTO_FREE char *text =
		xasprintf("%" PRId64 " %" PRId64 "%s", costs.parent_ns, costs.child_ns, key);

	if (path && !file_replace(path, bytes_of(text), 0644))
		unlink(path); /* the next run measures again */
}
