#include "agent/cycles.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/bytes.h"
#include "model/gap.h"
#include "store/format.h"

/* How long a window may take to finish after its end: a period, within these. */
#define SHORTEST_GRACE (5 * SECOND)
#define LONGEST_GRACE (60 * SECOND)
/* Longer than Prometheus looks back, so that a series that returns is a new one to it. */
#define SERIES_LIFE (600 * SECOND)
#define READ_SIZE (64 * KIB)

static void maintain_folder(struct cycles *cycles)
{
	const struct error *failure = cycles->kernel.failure;

	if (cycles->plan->keeps_kallsyms)
		failure_log_note(
			&cycles->kallsyms,
			failure ? error_advise(
					  error_create(failure->code, "--keep-kallsyms: %s",
						       failure->message),
					  "It needs CAP_SYSLOG, and kernel.kptr_restrict below 2.")
				: folder_keep_kallsyms(&cycles->folder));
	failure_log_note(&cycles->pruning, folder_prune(&cycles->folder));
}

static void refresh_kernel_symbols(struct cycles *cycles)
{
	if (cycles->plan->sample_rate || cycles->plan->keeps_kallsyms)
		kernel_symbols_refresh(&cycles->kernel, clock_ns(CLOCK_MONOTONIC));
}

struct error *cycles_init(struct cycles *cycles, const struct agent_plan *plan)
{
	*cycles = (struct cycles){
		.plan = plan,
		.metrics.plain = { [METRIC_LAST_SUCCESS] = UNKNOWN,
				   [METRIC_WINDOW_MEMORY] = UNKNOWN },
		.folder.fd = -1,
		.recording = { plan, "cycles are succeeding again" },
		.pruning = { plan, "old windows are being deleted again" },
		.kallsyms = { plan, "the kernel's symbols have been saved" },
	};
	struct error *error = roots_find(plan->scope.pids, plan->scope.pid_count, &cycles->roots)
				      ?: folder_init(&cycles->folder, plan->folder, plan->limits);
	int64_t count = cycles->folder.recovered_count;

	if (error)
		return error;
	AUTO_FREE char *message =
		xasprintf("recovered %s unfinished %s in %s", format_count(count).text,
			  plural(count, "window", "windows"), plan->folder);

	if (count)
		plan->inform(message);
	refresh_kernel_symbols(cycles);
	maintain_folder(cycles);
	return NULL;
}

void cycles_deinit(struct cycles *cycles)
{
	metrics_deinit(&cycles->metrics);
	vector_deinit(&cycles->roots);
	folder_deinit(&cycles->folder);
	kernel_symbols_deinit(&cycles->kernel);
	strings_deinit(&cycles->logged_gaps);
}

/* Takes over the failure, which may be NULL. */
static void count_cycle(struct cycles *cycles, struct error *failure)
{
	int64_t *plain = cycles->metrics.plain;

	plain[METRIC_CYCLES]++;
	plain[METRIC_FAILURES] += failure != NULL;
	if (!failure)
		plain[METRIC_LAST_SUCCESS] = clock_ns(CLOCK_REALTIME);
	cycles->is_failing = failure;
	failure_log_note(&cycles->recording, failure);
}

static struct error *first_of(struct error *first, struct error *second)
{
	if (first)
		error_destroy(second);
	return first ?: second;
}

static struct error *close_file(struct cycles *cycles, struct cycle *cycle, bool is_whole)
{
	if (!cycle->folder_error)
		return folder_end_window(&cycles->folder, &cycle->file, is_whole);
	close_at(&cycle->file.fd);
	return cycle->folder_error;
}

static struct error *start(struct cycles *cycles, struct slot slot)
{
	struct cycle *cycle = cycles->all;

	while (cycle < cycles->all + MOST_CYCLES && cycle->pid)
		cycle++;
	if (cycle == cycles->all + MOST_CYCLES)
		return error_advise(error_create(ERROR_SYSTEM, "earlier windows have not finished"),
				    "Choose a longer --interval.");
	cycle->folder_error = folder_begin_window(
		&cycles->folder, slot.start_ns - clock_ns(CLOCK_MONOTONIC), &cycle->file);
	/* Metrics and pushes need no disk. */
	if (cycle->folder_error)
		cycle->file.fd = memfd_create("window", MFD_CLOEXEC);
	cycle->deadline_ns =
		add_known(slot_end_ns(&slot, slot.start_ns),
			  clamp64(cycles->schedule.period_ns, SHORTEST_GRACE, LONGEST_GRACE));
	struct window_request request = { cycles->plan, &cycles->roots, cycles->kernel.table, slot,
					  cycle->file.fd };
	struct error *error = window_start(&request, &cycle->pid, &cycle->outcome_fd);

	if (error) {
		error = first_of(error, close_file(cycles, cycle, false));
		*cycle = (struct cycle){ 0 };
	}
	return error;
}

static void apply_gap(struct cycles *cycles, const struct event *gap)
{
	struct bytes list = gap->text, kind = text_take_until(&list, '\0');
	enum gap_kind known = gap_kind_named(kind);

	metrics_add_gap(&cycles->metrics, kind, gap->gap.count);
	if (gap_kinds[known].flags & GAP_IS_ROUTINE ||
	    (known == GAP_STACKS_UNAVAILABLE && !text_starts_with(list, "native")) ||
	    strings_find(&cycles->logged_gaps, kind) != NO_ID)
		return;
	struct error *warning = error_create(ERROR_SYSTEM, "not measured: %.*s", BYTES(list));

	strings_intern(&cycles->logged_gaps, kind);
	cycles->plan->warn(warning);
	error_destroy(warning);
}

static void apply_event(struct cycles *cycles, struct bytes record)
{
	struct cursor cursor = cursor_over(record);
	struct event event;

	if (!record_decode(&cursor, 0, &event))
		return;
	if (event.kind == EVENT_COUNT)
		metrics_add_count(&cycles->metrics, &event);
	else
		apply_gap(cycles, &event);
}

static struct error *failure_from(struct bytes list)
{
	struct bytes message = text_take_until(&list, '\0'), remedy = text_take_until(&list, '\0');
	struct error *error = error_create(ERROR_SYSTEM, "%.*s", BYTES(message));

	return remedy.size ? error_advise(error, "%.*s", BYTES(remedy)) : error;
}

struct cycle_result {
	struct error *failure;
	bool is_saved;
	bool is_done;
};

static void apply_item(struct cycles *cycles, struct outcome_item item, struct cycle_result *result)
{
	int64_t *plain = cycles->metrics.plain;

	switch (item.kind) {
	case WINDOW_BEGUN:
		break;
	case WINDOW_MISSED:
		plain[METRIC_MISSED]++;
		break;
	case WINDOW_SAVED:
		result->is_saved = true;
		break;
	case WINDOW_FAILURE:
		result->failure = result->failure ?: failure_from(item.text);
		break;
	case WINDOW_EVENT:
		apply_event(cycles, item.text);
		break;
	case WINDOW_SAMPLED:
		plain[METRIC_SAMPLED] += item.amount;
		break;
	case WINDOW_SAMPLES:
		plain[METRIC_SAMPLES] += item.amount;
		break;
	case WINDOW_CGROUP_CPU:
		metrics_add_sampled_cpu(&cycles->metrics, item.text, item.amount);
		break;
	case WINDOW_REQUEST:
		push_queue_add(cycles->pushes, item.text);
		break;
	case WINDOW_PEAK_RSS:
		plain[METRIC_WINDOW_MEMORY] = item.amount;
		break;
	case WINDOW_DONE:
		cycles->windows_cpu_ns += item.amount;
		result->is_done = true;
		break;
	}
}

/* `fate` says what became of its process if that did not finish. */
static void end(struct cycles *cycles, struct cycle *cycle, const char *fate)
{
	struct cursor items = cursor_over(buffer_bytes(&cycle->outcome));
	struct cycle_result result = { 0 };

	cycles->metrics.now_ns = clock_ns(CLOCK_MONOTONIC);
	for (struct outcome_item item; outcome_take(&items, &item);)
		apply_item(cycles, item, &result);
	if (!result.is_done && !result.failure)
		result.failure = error_create(
			ERROR_SYSTEM, "a window's process %s; what it had written is kept", fate);
	struct error *failure =
		first_of(result.failure, close_file(cycles, cycle, result.is_saved));

	/* One that was stopped or too late before it began is no cycle. */
	if (failure || result.is_saved)
		count_cycle(cycles, failure);
	close_at(&cycle->outcome_fd);
	buffer_deinit(&cycle->outcome);
	*cycle = (struct cycle){ 0 };
	maintain_folder(cycles);
	metrics_expire(&cycles->metrics,
		       cycles->metrics.now_ns -
			       max64(SERIES_LIFE, scale64(cycles->schedule.period_ns, 3, 1)));
}

/* False once its process has closed the pipe. Until then its pid cannot be another's. */
static bool read_outcome(struct cycle *cycle)
{
	ssize_t size;

	while ((size = read(cycle->outcome_fd, buffer_reserve(&cycle->outcome, READ_SIZE),
			    READ_SIZE)) > 0)
		cycle->outcome.size += (size_t)size;
	return size < 0 && (errno == EAGAIN || errno == EINTR);
}

static bool poll_cycle(struct cycles *cycles, struct cycle *cycle)
{
	bool is_running = read_outcome(cycle);

	cycles->has_begun |= cycle->outcome.size || !is_running;
	if (is_running && clock_ns(CLOCK_MONOTONIC) < cycle->deadline_ns)
		return false;
	if (is_running)
		kill(cycle->pid, SIGKILL);
	else if (cycles->is_stopping) /* the loop will not come round to reap it */
		waitpid(cycle->pid, NULL, 0);
	end(cycles, cycle, is_running ? "took too long, and was killed" : "died");
	return true;
}

bool cycles_poll(struct cycles *cycles)
{
	const struct agent_plan *plan = cycles->plan;
	bool has_ended = false;
	struct slot slot;

	for (struct cycle *cycle = cycles->all; cycle < cycles->all + MOST_CYCLES; cycle++)
		if (cycle->pid)
			has_ended |= poll_cycle(cycles, cycle);
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (!cycles->schedule.period_ns)
		cycles->schedule = schedule_from(now_ns, plan->interval_ns, plan->duration_ns);
	if (cycles->is_stopping || !schedule_take(&cycles->schedule, now_ns, &slot))
		return has_ended;
	struct error *error = start(cycles, slot);

	cycles->metrics.plain[METRIC_MISSED] += slot.missed_count;
	if (error) {
		cycles->has_begun = has_ended = true;
		count_cycle(cycles, error);
	}
	/* Now, while the next is furthest off. */
	refresh_kernel_symbols(cycles);
	return has_ended;
}

int64_t cycles_watch(const struct cycles *cycles, struct pollfd *fds)
{
	int64_t until_ns = cycles->is_stopping ? INT64_MAX : schedule_due_ns(&cycles->schedule);

	for (size_t i = 0; i < MOST_CYCLES; i++) {
		const struct cycle *cycle = &cycles->all[i];

		fds[i] = (struct pollfd){ cycle->pid ? cycle->outcome_fd : -1, POLLIN };
		if (cycle->pid)
			until_ns = min64(until_ns, cycle->deadline_ns);
	}
	return until_ns;
}

void cycles_stop(struct cycles *cycles, int64_t deadline_ns)
{
	cycles->is_stopping = true;
	for (struct cycle *cycle = cycles->all; cycle < cycles->all + MOST_CYCLES; cycle++) {
		if (cycle->pid && read_outcome(cycle))
			kill(cycle->pid, SIGTERM);
		cycle->deadline_ns = deadline_ns;
	}
}

bool cycles_are_over(const struct cycles *cycles)
{
	for (size_t i = 0; i < MOST_CYCLES; i++)
		if (cycles->all[i].pid)
			return false;
	return cycles->is_stopping;
}
