#include "counters/targets/tree_accounting.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>

#include "base/system/proc_stat.h"
#include "base/units.h"
#include "counters/kernel_files.h"

struct thread {
	int64_t tid; /* first, for compare64_at() */
	int64_t switches;
};

/* What /proc shows of a process. */
struct process_reading {
	pid_t parent;
	int64_t start_ticks;
	struct accounting own;
	struct accounting reaped;
};

struct process {
	pid_t pid;
	/*
	 * It was there before us, or descends from one that was. It is followed only so that its
	 * figures can be kept out of those of the parent that reaps it.
	 */
	bool is_excluded;
	bool reaped_excluded;
	bool is_gone;
	struct process_reading latest;
	/* The parts of `latest` that have been added to the total, or that must never be. */
	struct accounting own_settled;
	struct accounting reaped_settled;
	struct thread *threads; /* in order of id */
	size_t thread_count;
};

void tree_accounting_deinit(struct tree_accounting *tree)
{
	for (size_t i = 0; i < tree->count; i++)
		free(tree->processes[i].threads);
	free(tree->processes);
	tree->processes = NULL;
	tree->count = 0;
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

		if (!array_grow(&threads->ids, threads->count, sizeof(pid_t)))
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

static struct process *find_process(const struct tree_accounting *tree, pid_t pid, size_t end)
{
	for (size_t i = 0; i < end; i++)
		if (tree->processes[i].pid == pid)
			return &tree->processes[i];
	return NULL;
}

/* The processes may move. */
static int add_process(struct tree_accounting *tree, pid_t pid, bool is_excluded)
{
	if (find_process(tree, pid, tree->count))
		return 0;
	if (!array_grow(&tree->processes, tree->count, sizeof(struct process)))
		return ENOMEM;
	tree->processes[tree->count++] =
		(struct process){ pid, is_excluded, .latest.start_ticks = UNKNOWN };
	return 0;
}

static struct accounting accounting_at(const int64_t *field, int64_t cpu_ns, int minor, int major)
{
	return accounting_with(cpu_ns, add_known(field[minor], field[major]), field[major], 0);
}

static int read_process(struct process *process)
{
	struct kernel_file file;
	struct proc_stat stat;
	clockid_t clock;

	if (!kernel_file_read(&file, "/proc/%d/stat", process->pid).data) {
		process->is_gone = !unless_gone(errno);
		return unless_gone(errno);
	}
	const int64_t *field = stat.field;
	int64_t own_ns = clock_getcpuclockid(process->pid, &clock) ? UNKNOWN : clock_ns(clock);
	int64_t start_ticks =
		proc_stat_parse(bytes_of(file.text), &stat) ? field[PROC_STAT_STARTTIME] : UNKNOWN;

	/* Another start means that the pid has been used again. */
	process->is_gone = !is_known(own_ns) || !is_known(start_ticks) ||
			   start_ticks != known_or(process->latest.start_ticks, start_ticks);
	if (!process->is_gone)
		process->latest = (struct process_reading){
			(pid_t)field[PROC_STAT_PPID], start_ticks,
			accounting_at(field, own_ns, PROC_STAT_MINFLT, PROC_STAT_MAJFLT),
			accounting_at(field, stat.children_cpu_ns, PROC_STAT_CMINFLT,
				      PROC_STAT_CMAJFLT)
		};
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

static int add_switches(struct tree_accounting *tree, struct process *process,
			const struct id_list *tids)
{
	struct thread *threads = calloc(tids->count + 1, sizeof(*threads));
	int result = 0;

	if (!threads)
		return ENOMEM;
	for (size_t i = 0; i < tids->count; i++) {
		int64_t tid = tids->ids[i], switches = switches_of(process->pid, tids->ids[i]);

		result = result ?: is_known(switches) ? 0 : unless_gone(errno);
		const struct thread *before =
			process->threads ? bsearch(&tid, process->threads, process->thread_count,
						   sizeof(*threads), compare64_at)
					 : NULL;
		int64_t settled = before ? before->switches : 0;

		threads[i] = (struct thread){ tid, max64(switches, settled) };
		tree->total.of[ACCOUNTING_SWITCHES] += threads[i].switches - settled;
	}
	qsort(threads, tids->count, sizeof(*threads), compare64_at);
	free(process->threads);
	process->threads = threads;
	process->thread_count = tids->count;
	return result;
}

static int add_children(struct tree_accounting *tree, pid_t pid, pid_t tid, bool are_excluded)
{
	struct kernel_file file;
	struct bytes children = kernel_file_read(&file, "/proc/%d/task/%d/children", pid, tid);
	int result = children.data ? 0 : unless_gone(errno);

	/* Each whole number has a space after it. */
	while (!result && text_contains(children, " "))
		result = add_process(tree, (pid_t)text_to_number(text_take_until(&children, ' ')),
				     are_excluded);
	return result;
}

static int read_with_children(struct tree_accounting *tree, size_t index)
{
	struct process *process = &tree->processes[index];
	bool is_excluded = process->is_excluded;
	pid_t pid = process->pid;
	struct id_list threads;
	int result = read_process(process);

	if (result || process->is_gone)
		return result;
	result = process_list_threads(pid, &threads);
	if (!result && tree->wants_switches && !is_excluded)
		result = add_switches(tree, process, &threads);
	for (size_t i = 0; i < threads.count && !result; i++)
		result = add_children(tree, pid, threads.ids[i], is_excluded || !tree->has_base);
	free(threads.ids);
	return unless_gone(result);
}

/*
 * All that a reaped child ever used turns up in its parent's figures. Parents are read first, so it
 * is never seen in both places at once.
 */
static void settle_gone_in_parents(struct tree_accounting *tree)
{
	for (size_t i = tree->count; i--;) {
		const struct process *process = &tree->processes[i];
		struct process *parent =
			process->is_gone ? find_process(tree, process->latest.parent, i) : NULL;

		if (!parent)
			continue;
		parent->reaped_excluded |= process->is_excluded || process->reaped_excluded;
		for (enum accounting_field field = 0; field < ACCOUNTING_FIELD_COUNT; field++)
			parent->reaped_settled.of[field] +=
				process->own_settled.of[field] + process->reaped_settled.of[field];
	}
}

/* Raises `settled` to `latest`, and gives the difference. */
static struct accounting settle(struct accounting *settled, const struct accounting *latest)
{
	struct accounting growth;

	for (enum accounting_field field = 0; field < ACCOUNTING_FIELD_COUNT; field++) {
		growth.of[field] = max64(latest->of[field] - settled->of[field], 0);
		settled->of[field] += growth.of[field];
	}
	return growth;
}

static void add_growth(struct tree_accounting *tree, struct process *process)
{
	struct accounting own = settle(&process->own_settled, &process->latest.own);
	struct accounting reaped = settle(&process->reaped_settled, &process->latest.reaped);

	if (process->is_excluded)
		return;
	for (enum accounting_field field = 0; field < ACCOUNTING_FIELD_COUNT; field++)
		tree->total.of[field] += own.of[field] + reaped.of[field];
	tree->sure_cpu_ns += own.of[ACCOUNTING_CPU_NS] +
			     (process->reaped_excluded ? 0 : reaped.of[ACCOUNTING_CPU_NS]);
}

struct accounting tree_accounting_read(struct tree_accounting *tree)
{
	int result = add_process(tree, tree->root, false);
	size_t kept = 0;

	for (size_t i = 0; i < tree->count && !result; i++)
		result = read_with_children(tree, i) ?: tree->processes->is_gone ? ESRCH : 0;
	/* Nothing is settled, so the next whole reading makes up for this one. */
	if (result)
		return ACCOUNTING_UNKNOWN;
	settle_gone_in_parents(tree);
	for (size_t i = 0; i < tree->count; i++) {
		struct process *process = &tree->processes[i];

		if (process->is_gone) {
			free(process->threads);
			continue;
		}
		add_growth(tree, process);
		tree->processes[kept++] = *process;
	}
	tree->count = kept;
	if (!tree->has_base)
		tree->sure_cpu_ns = 0;
	tree->has_base = true;
	return tree->total;
}
