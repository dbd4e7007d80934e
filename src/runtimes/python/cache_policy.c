#include "runtimes/python/cache_policy.h"

/* After each comparison but the first. */
#define USES_ON_TRUST 31

static uint64_t key_of(const struct python_runtime *runtime, const struct python_frame *frame)
{
	uint64_t key = python_mix(python_mix(0, runtime->process_number), frame->code);

	return python_mix(python_mix(key, frame->function), frame->globals);
}

/* Its own, or else the staler of a pair, so that two frames of a stack seldom take turns. */
static struct python_record *record_for(struct python_trust *trust, uint64_t key)
{
	struct python_record *pair = &trust->records[key % (ARRAY_SIZE(trust->records) / 2) * 2];

	if (pair[0].key == key || pair[1].key == key)
		return &pair[pair[1].key == key];
	return &pair[pair[1].compared_at < pair[0].compared_at];
}

bool python_trust_use(struct python_trust *trust, const struct python_runtime *runtime,
		      const struct python_frame *frame, const struct python_code *code)
{
	if (!code->is_lasting || runtime->replaces_code)
		return false;
	uint64_t key = key_of(runtime, frame);
	struct python_record *record = record_for(trust, key);

	/* The cache may now hold what another process has at this address. */
	if (record->key != key || record->digest != code->digest || !record->uses_left)
		return false;
	record->uses_left--;
	return true;
}

void python_trust_confirm(struct python_trust *trust, struct python_runtime *runtime,
			  const struct python_frame *frame, const struct python_code *code)
{
	if (!runtime->process_number)
		runtime->process_number = ++trust->process_count;
	uint64_t key = key_of(runtime, frame);
	struct python_record *record = record_for(trust, key);

	if (record->key == key && record->digest != code->digest)
		runtime->replaces_code = true;
	if (!code->is_lasting)
		return;
	record->uses_left = record->key == key ? USES_ON_TRUST : 0;
	record->key = key;
	record->digest = code->digest;
	record->compared_at = ++trust->comparisons;
}
