#include "counters/targets/descendants.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>

#include "base/proc_stat.h"
#include "base/units.h"
#include "counters/kernel_files.h"

struct thread {
	int64_t tid; /* first, for compare64_at() */
	int64_t switches;
};

/* What /proc shows of a process. */
struct sighting {
	pid_t parent;
	int64_t start_ticks;
	struct accounts own;
	struct accounts reaped;
};

struct member {
	pid_t pid;
	/* It was there before us, or descends from one that was. It is followed only so that its
	 * figures can be kept out of those of the parent that reaps it. */
	bool is_outsider;
	bool had_outsider;
	bool is_gone;
	struct sighting latest;
	/* The parts of `latest` that have been added to the total, or that must never be. */
	struct accounts own_settled;
	struct accounts reaped_settled;
	struct thread *threads; /* in order of id */
	size_t thread_count;
};

void lineage_deinit(struct lineage *lineage)
{
	for (size_t i = 0; i < lineage->count; i++)
		free(lineage->members[i].threads);
	free(lineage->members);
	lineage->members = NULL;
	lineage->count = 0;
}

int process_list_threads(pid_t pid, struct id_list *threads)
{
	char path[32];
	int result = 0;

	*threads = (struct id_list){ 0 };
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	DIR *directory = opendir(path);

	if (!directory)
		return errno == ENOENT ? ESRCH : errno;
	for (const struct dirent *entry; !result && (entry = readdir(directory));) {
		int64_t id = text_to_number(bytes_of(entry->d_name));

		if (!grow(&threads->ids, threads->count, sizeof(pid_t)))
			result = ENOMEM;
		else if (is_known(id))
			threads->ids[threads->count++] = (pid_t)id;
	}
	closedir(directory);
	return result;
}

/* A task that has gone is no failure, unlike one that we lack the descriptors to read. */
static int unless_gone(int errnum)
{
	return errnum == ENOENT || errnum == ESRCH ? 0 : errnum;
}

static struct member *find_member(const struct lineage *lineage, pid_t pid, size_t end)
{
	for (size_t i = 0; i < end; i++)
		if (lineage->members[i].pid == pid)
			return &lineage->members[i];
	return NULL;
}

/* Members may move. */
static int add_member(struct lineage *lineage, pid_t pid, bool is_outsider)
{
	if (find_member(lineage, pid, lineage->count))
		return 0;
	if (!grow(&lineage->members, lineage->count, sizeof(struct member)))
		return ENOMEM;
	lineage->members[lineage->count++] =
		(struct member){ pid, is_outsider, .latest.start_ticks = UNKNOWN };
	return 0;
}

static struct accounts figures_at(const int64_t *field, int64_t cpu_ns, int minor, int major)
{
	return accounts_with(cpu_ns, add_known(field[minor], field[major]), field[major], 0);
}

static int look_at(struct member *member)
{
	struct kernel_file file;
	struct proc_stat stat;
	clockid_t clock;

	if (!kernel_file_read(&file, "/proc/%d/stat", member->pid).data) {
		member->is_gone = !unless_gone(errno);
		return unless_gone(errno);
	}
	const int64_t *field = stat.field;
	int64_t own_ns = clock_getcpuclockid(member->pid, &clock) ? UNKNOWN : clock_ns(clock);
	int64_t start_ticks =
		proc_stat_parse(bytes_of(file.text), &stat) ? field[PROC_STAT_STARTTIME] : UNKNOWN;

	/* Another start means that the pid has been used again. */
	member->is_gone = !is_known(own_ns) || !is_known(start_ticks) ||
			  start_ticks != known_or(member->latest.start_ticks, start_ticks);
	if (!member->is_gone)
		member->latest =
			(struct sighting){ (pid_t)field[PROC_STAT_PPID], start_ticks,
					   figures_at(field, own_ns, PROC_STAT_MINFLT,
						      PROC_STAT_MAJFLT),
					   figures_at(field, stat.children_cpu_ns,
						      PROC_STAT_CMINFLT, PROC_STAT_CMAJFLT) };
	return 0;
}

static int64_t switches_of(pid_t pid, pid_t tid)
{
	errno = 0;
	int64_t voluntary =
		kernel_file_value("voluntary_ctxt_switches", "/proc/%d/task/%d/status", pid, tid);
	int64_t forced = is_known(voluntary)
				 ? kernel_file_value("nonvoluntary_ctxt_switches",
						     "/proc/%d/task/%d/status", pid, tid)
				 : UNKNOWN;

	return is_known(forced) ? voluntary + forced : UNKNOWN;
}

static int add_switches(struct lineage *lineage, struct member *member, const struct id_list *tids)
{
	struct thread *threads = calloc(tids->count + 1, sizeof(*threads));
	int result = 0;

	if (!threads)
		return ENOMEM;
	for (size_t i = 0; i < tids->count; i++) {
		int64_t tid = tids->ids[i], switches = switches_of(member->pid, tids->ids[i]);

		result = result ?: is_known(switches) ? 0 : unless_gone(errno);
		const struct thread *before =
			member->threads ? bsearch(&tid, member->threads, member->thread_count,
						  sizeof(*threads), compare64_at)
					: NULL;
		int64_t settled = before ? before->switches : 0;

		threads[i] = (struct thread){ tid, max64(switches, settled) };
		lineage->total.of[ACCOUNT_SWITCHES] += threads[i].switches - settled;
	}
	qsort(threads, tids->count, sizeof(*threads), compare64_at);
	free(member->threads);
	member->threads = threads;
	member->thread_count = tids->count;
	return result;
}

static int add_children(struct lineage *lineage, pid_t pid, pid_t tid, bool are_outsiders)
{
	struct kernel_file file;
	struct bytes children = kernel_file_read(&file, "/proc/%d/task/%d/children", pid, tid);
	int result = children.data ? 0 : unless_gone(errno);

	/* Each whole number has a space after it. */
	while (!result && children.size && text_contains(children, " "))
		result = add_member(lineage, (pid_t)text_to_number(text_take_until(&children, ' ')),
				    are_outsiders);
	return result;
}

static int visit(struct lineage *lineage, size_t index)
{
	struct member *member = &lineage->members[index];
	bool is_outsider = member->is_outsider;
	pid_t pid = member->pid;
	struct id_list threads;
	int result = look_at(member);

	if (result || member->is_gone)
		return result;
	result = process_list_threads(pid, &threads);
	if (!result && lineage->wants_switches && !is_outsider)
		result = add_switches(lineage, member, &threads);
	for (size_t i = 0; i < threads.count && !result; i++)
		result = add_children(lineage, pid, threads.ids[i],
				      is_outsider || !lineage->has_base);
	free(threads.ids);
	return unless_gone(result);
}

/*
 * All that a reaped child ever used turns up in its parent's figures. Parents are read first, so it
 * is never seen in both places at once.
 */
static void hand_up_the_gone(struct lineage *lineage)
{
	for (size_t i = lineage->count; i--;) {
		const struct member *member = &lineage->members[i];
		struct member *parent =
			member->is_gone ? find_member(lineage, member->latest.parent, i) : NULL;

		if (!parent)
			continue;
		parent->had_outsider |= member->is_outsider || member->had_outsider;
		for (enum account account = 0; account < ACCOUNT_COUNT; account++)
			parent->reaped_settled.of[account] += member->own_settled.of[account] +
							      member->reaped_settled.of[account];
	}
}

/* Raises `settled` to `latest`, and gives the difference. */
static struct accounts settle(struct accounts *settled, const struct accounts *latest)
{
	struct accounts growth;

	for (enum account account = 0; account < ACCOUNT_COUNT; account++) {
		growth.of[account] = max64(latest->of[account] - settled->of[account], 0);
		settled->of[account] += growth.of[account];
	}
	return growth;
}

static void add_growth(struct lineage *lineage, struct member *member)
{
	struct accounts own = settle(&member->own_settled, &member->latest.own);
	struct accounts reaped = settle(&member->reaped_settled, &member->latest.reaped);

	if (member->is_outsider)
		return;
	for (enum account account = 0; account < ACCOUNT_COUNT; account++)
		lineage->total.of[account] += own.of[account] + reaped.of[account];
	lineage->sure_cpu_ns +=
		own.of[ACCOUNT_CPU_NS] + (member->had_outsider ? 0 : reaped.of[ACCOUNT_CPU_NS]);
}

struct accounts lineage_read(struct lineage *lineage)
{
	int result = add_member(lineage, lineage->root, false);
	size_t kept = 0;

	for (size_t i = 0; i < lineage->count && !result; i++)
		result = visit(lineage, i) ?: lineage->members->is_gone ? ESRCH : 0;
	/* Nothing is settled, so the next whole reading makes up for this one. */
	if (result)
		return ACCOUNTS_UNKNOWN;
	hand_up_the_gone(lineage);
	for (size_t i = 0; i < lineage->count; i++) {
		struct member *member = &lineage->members[i];

		if (member->is_gone) {
			free(member->threads);
			continue;
		}
		add_growth(lineage, member);
		lineage->members[kept++] = *member;
	}
	lineage->count = kept;
	if (!lineage->has_base)
		lineage->sure_cpu_ns = 0;
	lineage->has_base = true;
	return lineage->total;
}
