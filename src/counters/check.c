/* Finds out what can be counted, by trying it on the calling thread. */
#include <errno.h>

#include "counters/cancellation.h"
#include "counters/events/model_names.h"
#include "counters/targets/target.h"

static int try_events(const char *events, struct longpole_counts *counts,
		      struct longpole_error *error)
{
	struct setting setting = { 0 };
	/* Its accounts are known, as 0. */
	struct target self = { &setting, TARGET_CHILD, .exit_fd = -1 };
	int result = event_list_init(&setting.events, events, PMU_DEVICES, error);

	if (!result && counts) {
		result = meters_init(&self.meters, &setting.events);
		result = result
				 ?: meters_open_at(
					    &self.meters,
					    (struct site){ .cpu = -1, .waits_for_exec = true });
		for (size_t i = 0; i < setting.events.count && !result; i++) {
			struct longpole_count count = target_describe(&self, i);

			result = counts_add(counts, &count);
		}
		result = result ?: target_explain(&self, counts);
		if (result)
			fail_from_errno(error, result, "cannot try the events");
	}
	target_close(&self);
	event_list_deinit(&setting.events);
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
	struct meters meters = { 0 };
	int result = event_list_init(&events, "task-clock:u", PMU_DEVICES, error);

	result = result ?: meters_init(&meters, &events);
	result = result ?: meters_open_at(&meters, (struct site){ .cpu = -1 });
	result = result ?: meters.items->refusal;
	meters_deinit(&meters);
	event_list_deinit(&events);
	if (result == ENOMEM)
		return fail_for_memory(error);
	return result ? refusal_explain(result, REACH_OWN_PROCESSES, error) : 0;
}
