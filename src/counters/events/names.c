#include "counters/events/names.h"

#include <linux/perf_event.h>

#define HARDWARE(name)                                   \
	{                                                \
		PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name \
	}
#define SOFTWARE(name)                                   \
	{                                                \
		PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name \
	}
#define CACHE(cache, operation, result)                                               \
	{                                                                             \
		PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache |                     \
					    PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
					    PERF_COUNT_HW_CACHE_RESULT_##result << 16 \
	}
/* clang-format off */
#define LOADS(prefix, cache) \
	{ prefix "-loads", CACHE(cache, READ, ACCESS) }, \
	{ prefix "-load-misses", CACHE(cache, READ, MISS) }
#define STORES(prefix, cache) \
	{ prefix "-stores", CACHE(cache, WRITE, ACCESS) }, \
	{ prefix "-store-misses", CACHE(cache, WRITE, MISS) }
#define PREFETCHES(prefix, cache) \
	{ prefix "-prefetches", CACHE(cache, PREFETCH, ACCESS) }, \
	{ prefix "-prefetch-misses", CACHE(cache, PREFETCH, MISS) }

static const struct generic_event {
	const char *name;
	struct event_code code;
	const char *alias;
} generic_events[] = {
	{ "task-clock", SOFTWARE(TASK_CLOCK) },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK) },
	{ "page-faults", SOFTWARE(PAGE_FAULTS), "faults" },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES), "cs" },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "migrations" },
	{ "cgroup-switches", SOFTWARE(CGROUP_SWITCHES) },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS) },
	{ "cycles", HARDWARE(CPU_CYCLES), "cpu-cycles" },
	{ "instructions", HARDWARE(INSTRUCTIONS) },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "idle-cycles-frontend" },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "idle-cycles-backend" },
	{ "cache-references", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", HARDWARE(CACHE_MISSES) },
	{ "branches", HARDWARE(BRANCH_INSTRUCTIONS), "branch-instructions" },
	{ "branch-misses", HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", HARDWARE(BUS_CYCLES) },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES) },
	LOADS("L1-dcache", L1D), STORES("L1-dcache", L1D), PREFETCHES("L1-dcache", L1D),
	LOADS("L1-icache", L1I), PREFETCHES("L1-icache", L1I),
	LOADS("LLC", LL), STORES("LLC", LL), PREFETCHES("LLC", LL),
	LOADS("dTLB", DTLB), STORES("dTLB", DTLB), PREFETCHES("dTLB", DTLB),
	LOADS("iTLB", ITLB),
	LOADS("branch", BPU),
	LOADS("node", NODE), STORES("node", NODE), PREFETCHES("node", NODE),
};
/* clang-format on */

const char *name_at(size_t index)
{
	return index < ARRAY_SIZE(generic_events) ? generic_events[index].name : NULL;
}

/* Not tolower(), which follows the caller's locale. */
static char fold(char character)
{
	if (character >= 'A' && character <= 'Z')
		return (char)(character - 'A' + 'a');
	return (char)(character == '-' ? '_' : character);
}

static bool is_spelling_of(struct bytes text, const char *name)
{
	if (!name || text.size != strlen(name))
		return false;
	for (size_t i = 0; i < text.size; i++)
		if (fold(text.data[i]) != fold(name[i]))
			return false;
	return true;
}

bool name_to_code(struct bytes name, struct event_code *code)
{
	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++) {
		if (is_spelling_of(name, generic_events[i].name) ||
		    is_spelling_of(name, generic_events[i].alias)) {
			*code = generic_events[i].code;
			return true;
		}
	}
	return false;
}

const char *name_of_code(struct event_code code)
{
	/* On a hybrid CPU, the upper half names a kind of core. */
	if (code.type == PERF_TYPE_HARDWARE || code.type == PERF_TYPE_HW_CACHE)
		code.config &= UINT32_MAX;
	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++)
		if (generic_events[i].code.type == code.type &&
		    generic_events[i].code.config == code.config)
			return generic_events[i].name;
	return NULL;
}

const char *name_suggestion(struct bytes name)
{
	int64_t least = 2 + (int64_t)name.size / 3;
	const char *nearest = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++) {
		int64_t distance = text_distance(name, generic_events[i].name);

		if (distance < least) {
			least = distance;
			nearest = generic_events[i].name;
		}
	}
	return nearest;
}

bool name_event_to_code(struct bytes event, struct event_code *code)
{
	if (text_contains(event, "/")) {
		text_take_until(&event, '/');
		event = text_take_until(&event, '/');
	}
	return name_to_code(text_take_until(&event, ':'), code);
}

/* In a model's L2_LINES_IN:S, the letter is a unit mask. */
static struct bytes without_modifiers(struct bytes event)
{
	bool is_model_name = event.size && event.data[0] >= 'A' && event.data[0] <= 'Z';
	bool has_small_letter = false;

	for (size_t at = event.size; at--;) {
		char character = event.data[at];

		if (character == '/' && memchr(event.data, '/', at)) {
			event.size = at + 1;
		} else if (character == ':' && at && (has_small_letter || !is_model_name)) {
			event.size = at;
			has_small_letter = false;
			continue;
		}
		if (!strchr(PERF_MODIFIERS, character))
			break;
		has_small_letter |= character >= 'a';
	}
	return event;
}

void name_as_mesos(struct bytes event, char name[EVENT_NAME_LIMIT])
{
	struct event_code code;

	event = name_event_to_code(event, &code) ? bytes_of(name_of_code(code))
						 : without_modifiers(event);
	event.size = (size_t)min64((int64_t)event.size, EVENT_NAME_LIMIT - 1);
	for (size_t i = 0; i < event.size; i++)
		name[i] = fold(event.data[i]);
	name[event.size] = '\0';
}

bool code_is_clock(struct event_code code)
{
	return code.type == PERF_TYPE_SOFTWARE &&
	       (code.config == PERF_COUNT_SW_TASK_CLOCK || code.config == PERF_COUNT_SW_CPU_CLOCK);
}
