#include "agent/failure_log.h"

#include "base/bytes.h"

/* So that what fails every other time does not fill the log. */
#define SUCCESSES_TO_RECOVER 3

static bool is_new(const struct trouble *trouble, uint64_t hash)
{
	for (size_t i = 0; i < trouble->logged_count; i++)
		if (trouble->logged[i] == hash)
			return false;
	/* A message may differ every time, as a server's does if it holds a request's id. */
	return trouble->logged_count < TROUBLE_MEMORY;
}

void trouble_note(struct trouble *trouble, struct error *error)
{
	if (!error) {
		if (trouble->logged_count && ++trouble->success_count == SUCCESSES_TO_RECOVER) {
			trouble->plan->inform(trouble->recovery);
			trouble->logged_count = 0;
		}
		return;
	}
	uint64_t hash = text_hash(bytes_of(error->message));

	trouble->success_count = 0;
	if (is_new(trouble, hash)) {
		trouble->logged[trouble->logged_count++] = hash;
		trouble->plan->warn(error);
	}
	error_destroy(error);
}
