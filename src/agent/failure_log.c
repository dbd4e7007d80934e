#include "agent/failure_log.h"

#include "base/bytes.h"

/* So that what fails every other time does not fill the log. */
#define SUCCESSES_TO_RECOVER 3

static bool is_new(const struct failure_log *log, uint64_t hash)
{
	for (size_t i = 0; i < log->logged_count; i++)
		if (log->logged[i] == hash)
			return false;
	/* A message may differ every time, as a server's does if it holds a request's id. */
	return log->logged_count < MOST_LOGGED_FAILURES;
}

void failure_log_note(struct failure_log *log, struct error *error)
{
	if (!error) {
		if (log->logged_count && ++log->success_count == SUCCESSES_TO_RECOVER) {
			log->plan->inform(log->recovery);
			log->logged_count = 0;
		}
		return;
	}
	uint64_t hash = text_hash(bytes_of(error->message));

	log->success_count = 0;
	if (is_new(log, hash)) {
		log->logged[log->logged_count++] = hash;
		log->plan->warn(error);
	}
	error_destroy(error);
}
