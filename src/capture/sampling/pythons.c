#include "capture/sampling/pythons.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

#include "base/bytes.h"
#include "base/containers/keyed_vector.h"
#include "capture/sampling/poller.h"
#include "runtimes/python/reader.h"

enum {
	MAX_EARLY_LOOKS = 64, /* then a process is taken not to be Python after all */
	MAX_KNOWN_THREADS = 4096,
};

enum status {
	NOT_LOOKED_AT,
	NOT_PYTHON,
	UNKNOWN_VERSION,
	UNREADABLE,
	READABLE,
};

struct process {
	pid_t pid;
	enum status status;
	int early_looks;
	bool is_counted; /* as a loss */
	struct python_runtime runtime;
	struct python_version version;
	KEYED_VECTOR(struct python_thread) threads; /* by tid */
	struct polled_process polled;
};

struct pythons {
	KEYED_VECTOR(struct process) processes; /* by pid */
	struct python_finder finder;
	struct python_reader reader;
	struct python_losses losses;
	struct buffer text;
	struct poller poller;
	int64_t pieces_read; /* for stacks, so far */
};

/* A thread's id in its own pid namespace, or 0 if it has gone. */
static uint64_t native_id_of(pid_t pid, pid_t tid)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	if (!procfs_read(pid, tid, "status", &text))
		return 0;
	char *at = strstr(text.data, "\nNSpid:");
	uint64_t id = (uint64_t)tid;

	for (at = at ? at + strlen("\nNSpid:") : NULL; at && *at == '\t';)
		id = strtoull(at + 1, &at, 10);
	return id;
}

static bool has_thread(pid_t pid, uint64_t native_id)
{
	if (native_id_of(pid, pid) == (uint64_t)pid)
		return native_id_of(pid, (pid_t)native_id) == native_id;
	pid_list tids = { 0 };
	bool is_found = false;

	procfs_list_threads(pid, &tids);
	vector_for_each(tid, &tids)
		is_found = is_found || native_id_of(pid, *tid) == native_id;
	vector_deinit(&tids);
	return is_found;
}

struct pythons *pythons_create(void)
{
	struct pythons *pythons = xcalloc(1, sizeof(*pythons));

	pythons->reader.has_thread = has_thread;
	return pythons;
}

void pythons_destroy(struct pythons *pythons)
{
	if (!pythons)
		return;
	vector_for_each(process, &pythons->processes) {
		keyed_vector_deinit(&process->threads);
		poller_forget(&pythons->poller, &process->polled);
	}
	keyed_vector_deinit(&pythons->processes);
	python_reader_deinit(&pythons->reader);
	buffer_deinit(&pythons->text);
	poller_deinit(&pythons->poller);
	free(pythons);
}

static struct process *find_process(const struct pythons *pythons, pid_t pid)
{
	return keyed_vector_find(&pythons->processes, (uint64_t)pid);
}

static struct process *find_or_add_process(struct pythons *pythons, pid_t pid)
{
	if (!find_process(pythons, pid)) {
		struct process process = { .pid = pid, .polled.pid = pid };

		keyed_vector_add(&pythons->processes, (uint64_t)pid, process);
	}
	return find_process(pythons, pid);
}

void pythons_note_program(struct pythons *pythons, pid_t pid)
{
	struct process *process = find_or_add_process(pythons, pid);

	process->status = NOT_LOOKED_AT;
	process->early_looks = 0;
}

void pythons_note_mapping(struct pythons *pythons, pid_t pid)
{
	if (find_or_add_process(pythons, pid)->status != READABLE)
		pythons_note_program(pythons, pid);
}

void pythons_note_fork(struct pythons *pythons, pid_t parent, pid_t child)
{
	/* One that is known already has a reused pid, or has been seen to exec. */
	bool is_new = !find_process(pythons, child);

	pythons_forget(pythons, child);
	struct process *process = find_or_add_process(pythons, child);
	const struct process *model = find_process(pythons, parent);

	if (is_new && model && model->status != UNREADABLE) {
		process->status = model->status;
		process->runtime = model->runtime;
		process->runtime.process_number = 0;
		process->version = model->version;
	}
}

void pythons_forget(struct pythons *pythons, pid_t pid)
{
	struct process *process = find_process(pythons, pid);

	if (!process)
		return;
	keyed_vector_deinit(&process->threads);
	poller_forget(&pythons->poller, &process->polled);
	keyed_vector_remove(&pythons->processes, (uint64_t)pid);
}

void pythons_sweep(struct pythons *pythons)
{
	for (size_t i = pythons->processes.count; i--;) {
		pid_t pid = pythons->processes.items[i].pid;
		clockid_t clock;

		if (clock_getcpuclockid(pid, &clock) == ESRCH)
			pythons_forget(pythons, pid);
	}
}

/* One that cannot be read is of interest until it has been counted. */
static bool is_of_interest(const struct process *process)
{
	return process->status == NOT_LOOKED_AT || process->status == READABLE ||
	       (process->status != NOT_PYTHON && !process->is_counted);
}

bool pythons_any(const struct pythons *pythons)
{
	vector_for_each(process, &pythons->processes)
		if (is_of_interest(process))
			return true;
	return false;
}

/* All that can be told of a process that we may not read. Such as sudo are no loss of Python. */
static bool is_called_python(struct pythons *pythons, pid_t pid)
{
	struct buffer *text = &pythons->text;

	if (procfs_read(pid, 0, "comm", text) && text_starts_with(buffer_bytes(text), "python"))
		return true;
	if (!procfs_read(pid, 0, "cmdline", text))
		return false;
	struct bytes name = text_basename(bytes_of(text->data));

	return text_starts_with(name, "python") || text_starts_with(name, "platform-python");
}

static void look_at(struct pythons *pythons, struct process *process, pid_t tid)
{
	struct python_memory memory = { .tid = tid };
	enum python_search search = PYTHON_TOO_EARLY;

	if (procfs_read(process->pid, tid, "maps", &pythons->text))
		search = python_find(&pythons->finder, &memory, buffer_bytes(&pythons->text),
				     &process->runtime, &process->version);
	else
		memory.is_refused = errno == EACCES || errno == EPERM;
	if (memory.is_refused)
		process->status = is_called_python(pythons, process->pid) ? UNREADABLE : NOT_PYTHON;
	else if (search == PYTHON_FOUND)
		process->status = READABLE;
	else if (search == PYTHON_UNKNOWN_VERSION)
		process->status = UNKNOWN_VERSION;
	else if (search == PYTHON_ABSENT || ++process->early_looks >= MAX_EARLY_LOOKS)
		process->status = NOT_PYTHON;
}

static void count_loss(struct python_losses *losses, struct process *process)
{
	if (process->is_counted ||
	    (process->status != UNREADABLE && process->status != UNKNOWN_VERSION))
		return;
	process->is_counted = true;
	losses->unreadable += process->status == UNREADABLE;
	losses->unknown_versions += process->status == UNKNOWN_VERSION;
	if (process->status == UNKNOWN_VERSION && process->version.text[0])
		snprintf(losses->version, sizeof(losses->version), "%s", process->version.text);
}

/* NULL if it has gone. */
static struct python_thread *find_or_add_thread(struct process *process, pid_t tid)
{
	struct python_thread *known = keyed_vector_find(&process->threads, (uint64_t)tid);

	if (known)
		return known;
	struct python_thread thread = { native_id_of(process->pid, tid), tid == process->pid };

	if (!thread.native_id)
		return NULL;
	/* Nobody tells us of threads that end. */
	if (process->threads.count == MAX_KNOWN_THREADS)
		keyed_vector_deinit(&process->threads);
	keyed_vector_add(&process->threads, (uint64_t)tid, thread);
	return keyed_vector_find(&process->threads, (uint64_t)tid);
}

static bool read_thread(struct pythons *pythons, struct process *process, pid_t tid,
			struct python_stack *stack)
{
	struct python_thread *thread = find_or_add_thread(process, tid);
	struct python_memory memory = { .tid = tid };

	if (!thread)
		return false;
	enum python_reading reading =
		python_reader_read(&pythons->reader, &process->runtime, &memory, thread);

	pythons->pieces_read += memory.pieces_read;
	if (memory.is_gone)
		return false;
	/* Either may follow an exec that has yet to be noted. */
	if (memory.is_refused || reading == PYTHON_READ_NO_RUNTIME) {
		process->status = NOT_LOOKED_AT;
		return false;
	}
	pythons->losses.torn += reading == PYTHON_READ_TORN;
	*stack = (struct python_stack){
		.frames = buffer_bytes(&pythons->reader.stack),
		.is_complete = reading == PYTHON_READ_WHOLE,
	};
	return reading == PYTHON_READ_WHOLE || reading == PYTHON_READ_TOO_DEEP;
}

bool pythons_read(struct pythons *pythons, pid_t pid, pid_t tid, struct python_stack *stack)
{
	struct process *process = find_or_add_process(pythons, pid);

	if (process->status == NOT_LOOKED_AT)
		look_at(pythons, process, tid);
	count_loss(&pythons->losses, process);
	return process->status == READABLE && read_thread(pythons, process, tid, stack);
}

static int64_t reads_so_far(const struct pythons *pythons)
{
	return pythons->poller.reads + pythons->pieces_read;
}

struct poll {
	struct pythons *pythons;
	pid_t pid;
	python_sample_handler *handler;
	void *context;
	int64_t samples;
};

static void sample_thread(void *context, pid_t tid, const char *name, int count)
{
	struct poll *poll = context;
	struct python_stack stack;

	if (!pythons_read(poll->pythons, poll->pid, tid, &stack))
		return;
	stack.thread_name = name;
	poll->samples += count;
	while (count--)
		poll->handler(poll->context, poll->pid, tid, &stack);
}

struct python_poll_cost pythons_poll(struct pythons *pythons, int64_t interval_ns,
				     python_sample_handler *handler, void *context)
{
	struct poll poll = { pythons, .handler = handler, .context = context };
	int64_t reads_before = reads_so_far(pythons);

	for (size_t i = pythons->processes.count; i--;) {
		struct process *process = &pythons->processes.items[i];

		if (!is_of_interest(process))
			continue;
		enum poll_state state = poller_earn(&process->polled, interval_ns);

		if (state == POLL_GONE) {
			pythons_forget(pythons, process->pid);
			continue;
		}
		/* An idle one is looked at too, so that a waiting shell stops costing anything. */
		if (process->status == NOT_LOOKED_AT && state != POLL_SAVING)
			look_at(pythons, process, process->pid);
		if (state != POLL_DUE)
			continue;
		count_loss(&pythons->losses, process);
		poll.pid = process->pid;
		if (process->status == READABLE)
			poller_spend(&pythons->poller, &process->polled, interval_ns, sample_thread,
				     &poll);
	}
	return (struct python_poll_cost){ reads_so_far(pythons) - reads_before, poll.samples };
}

struct python_losses pythons_losses(const struct pythons *pythons)
{
	return pythons->losses;
}
