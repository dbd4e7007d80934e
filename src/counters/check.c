/* Finds out what can be counted, by trying it on the calling thread. */
#include <errno.h>

#include "counters/cancellation.h"
#include "counters/events/model_names.h"
#include "counters/targets/target.h"

static int try_events(const char *events, struct longpole_counts *counts,
		      struct longpole_error *error)
{
	struct target_context context = { 0 };
	/* Its accounting is known, as 0. */
	struct target self = { &context, TARGET_CHILD, .exit_fd = -1 };
	int result = event_list_init(&context.events, events, PMU_DEVICES, error);

	if (!result && counts) {
		result = perf_counters_init(&self.counters, &context.events);
		result = result
				 ?: perf_counters_open_at(
					    &self.counters,
					    (struct site){ .cpu = -1, .waits_for_exec = true });
		for (size_t i = 0; i < context.events.count && !result; i++) {
			struct longpole_count count = target_describe(&self, i);

			result = counts_add(counts, &count);
		}
		result = result ?: target_explain(&self, counts);
		if (result)
			fail_from_errno(error, result, "cannot try the events");
	}
	target_close(&self);
	event_list_deinit(&context.events);
	return result;
}

static int hand_over(int errnum, struct longpole_counts *counts, struct longpole_counts **result)
{
	if (errnum)
		longpole_counts_free(counts);
	else
		*result = counts;
	return errnum;
}

int longpole_check_events(const char *events, struct longpole_counts **result,
			  struct longpole_error *error)
{
	NO_CANCELLATION;

	if (!result)
		return try_events(events, NULL, error);
	struct longpole_counts *counts = counts_create();

	return counts ? hand_over(try_events(events, counts, error), counts, result)
		      : fail_for_memory(error);
}

/* libpfm lists some that need more than a unit mask to be valid. */
static int try_listed(void *counts, const char *name)
{
	int result = try_events(name, counts, NULL);

	return result == EINVAL ? 0 : result;
}

int longpole_list_events(struct longpole_counts **result, struct longpole_error *error)
{
	NO_CANCELLATION;
	struct longpole_counts *counts = counts_create();
	int errnum = counts ? 0 : ENOMEM;

	for (size_t i = 0; !errnum && name_at(i); i++)
		errnum = try_listed(counts, name_at(i));
	errnum = errnum ?: model_names_list(try_listed, counts);
	return hand_over(errnum ? fail_from_errno(error, errnum, "cannot try the events") : 0,
			 counts, result);
}

int longpole_check_support(struct longpole_error *error)
{
	NO_CANCELLATION;
	struct event_list events;
	struct perf_counters counters = { 0 };
	int result = event_list_init(&events, "task-clock:u", PMU_DEVICES, error);

	result = result ?: perf_counters_init(&counters, &events);
	result = result ?: perf_counters_open_at(&counters, (struct site){ .cpu = -1 });
	result = result ?: counters.items->refusal;
	perf_counters_deinit(&counters);
	event_list_deinit(&events);
	if (result == ENOMEM)
		return fail_for_memory(error);
	return result ? refusal_explain(result, PARANOID_OWN_PROCESSES, error) : 0;
}
