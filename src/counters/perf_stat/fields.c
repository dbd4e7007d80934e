#include "counters/perf_stat/fields.h"

#include "counters/events/names.h"

#define WORD LETTERS DIGITS "_"
#define MOST_WORDS_IN_COMM 4

bool is_state(struct bytes value)
{
	return text_equals(value, "<not counted>") || text_equals(value, "<not supported>") ||
	       text_equals(value, "<not permitted>");
}

bool is_value(struct bytes field)
{
	return is_number(field) || is_state(field);
}

bool is_unit(struct bytes field)
{
	return text_is_one_of(field, "msec ms ns us Joules mJ mWatts Bytes KiB MiB GiB MB MHz C");
}

static bool is_modifiers(struct bytes text)
{
	return text_count_leading(text, PERF_MODIFIERS) == text.size;
}

bool is_known_event(struct bytes name)
{
	struct event_code code;

	if (text_contains(name, "/"))
		return is_made_of(text_take_until(&name, '/'), WORD) && text_contains(name, "/") &&
		       text_take_until(&name, '/').size && is_modifiers(name);
	struct bytes base = text_take_until(&name, ':');

	if (!is_modifiers(name)) { /* a tracepoint, such as sched:sched_switch */
		struct bytes point = text_take_until(&name, ':');

		return text_count_leading(base, LETTERS) && is_made_of(base, WORD) &&
		       is_made_of(point, WORD) && text_contains(point, "_") && is_modifiers(name);
	}
	if (text_starts_with(base, "r") && is_made_of(text_after(base, 1), DIGITS "abcdefABCDEF"))
		return text_count_leading(base, LETTERS) <
		       base.size; /* a raw code, and not "read" */
	return name_to_code(base, &code) ||
	       text_is_one_of(base, "duration_time user_time system_time");
}

bool is_english(struct bytes name)
{
	return is_made_of(name, LETTERS);
}

static bool is_name(struct bytes field)
{
	if (text_ends_with(field, "]")) /* --no-merge adds " [pmu]" */
		field = text_take_until(&field, ' ');
	return is_known_event(field) || (!is_number(field) && text_count_leading(field, WORD) &&
					 is_made_of(field, WORD "-.:/=@%"));
}

/* S0, S0-D0-C1, N0 and the like, which come with a number of CPUs. */
static bool is_cpu_group(struct bytes field)
{
	if (!text_count_leading(field, "SN"))
		return false;
	while (field.size) {
		struct bytes part = text_take_until(&field, '-');
		size_t letters = text_count_leading(part, "SNDCLI");

		if (!letters || !is_made_of(text_after(part, letters), DIGITS))
			return false;
	}
	return true;
}

bool is_cpu_or_thread(struct bytes field)
{
	const char *dash = field.size ? memrchr(field.data, '-', field.size) : NULL;

	if (dash)
		return is_made_of(text_after(field, (size_t)(dash + 1 - field.data)), DIGITS);
	return text_starts_with(field, "CPU") && is_made_of(text_after(field, 3), DIGITS);
}

struct bytes fields_peek(const struct fields *fields, size_t ahead)
{
	size_t index = fields->next + ahead;

	return index < fields->count ? fields->items[index] : bytes_of("");
}

/* Takes `count` fields as one, with the separators between them. */
static struct bytes take(struct fields *fields, size_t count)
{
	struct bytes first = fields_peek(fields, 0), last = fields_peek(fields, count - 1);

	fields->next += count;
	return (struct bytes){ first.data, (size_t)(last.data + last.size - first.data) };
}

/* Whether the separator after a field could as well be a mark within a number. */
static bool number_may_go_on(const struct fields *fields, size_t ahead, const char *marks)
{
	struct bytes field = fields_peek(fields, ahead), next = fields_peek(fields, ahead + 1);

	return is_made_of(field, DIGITS) && text_count_leading(next, DIGITS) &&
	       next.data == field.data + field.size + 1 && strchr(marks, field.data[field.size]);
}

static bool at_time(const struct fields *fields)
{
	struct bytes field = fields_peek(fields, 0), next = fields_peek(fields, 1);

	/* perf writes nine places, but a spreadsheet may drop some. */
	return text_equals(field, "summary") || (is_number(field) && number_last_mark(field) &&
						 (number_places(field) == 9 || is_value(next) ||
						  is_cpu_group(next) || is_cpu_or_thread(next)));
}

bool fields_take_through_value(struct fields *fields, struct stat_row *row)
{
	size_t count = 1;

	if (at_time(fields))
		row->time = take(fields, 1);
	if (is_cpu_group(fields_peek(fields, 0)) && is_made_of(fields_peek(fields, 1), DIGITS)) {
		row->scope = take(fields, 1);
		row->cpus = take(fields, 1);
	}
	for (size_t i = 0; i < MOST_WORDS_IN_COMM && !row->scope.size; i++) {
		if (is_value(fields_peek(fields, i)))
			break;
		if (is_cpu_or_thread(fields_peek(fields, i)))
			row->scope = take(fields, i + 1);
	}
	while (number_may_go_on(fields, count - 1, ", "))
		count++;
	row->value = take(fields, count);
	return is_value(row->value);
}

/* A PMU's terms keep their commas, so fields are joined until the slashes pair up. */
static struct bytes take_name(struct fields *fields)
{
	struct bytes rest = fields_peek(fields, 0);

	text_take_until(&rest, '/');
	if (!rest.size || text_contains(rest, "/"))
		return take(fields, 1);
	for (size_t ahead = 1; fields_peek(fields, ahead).size; ahead++) {
		struct bytes field = fields_peek(fields, ahead);

		if (text_contains(field, "/")) {
			text_take_until(&field, '/');
			return take(fields, is_modifiers(field) ? ahead + 1 : 1);
		}
	}
	return take(fields, 1);
}

bool fields_take_through_event(struct fields *fields, bool may_have_unit, struct stat_row *row)
{
	struct bytes first = take_name(fields), next = fields_peek(fields, 0);
	bool has_unit =
		!first.size || is_unit(first) ||
		(may_have_unit && !is_known_event(first) && text_count_leading(next, LETTERS));

	row->unit = has_unit ? first : bytes_of("");
	row->event = has_unit ? take_name(fields) : first;
	return is_name(row->event) && (!row->unit.size || is_name(row->unit));
}

static void take_variance(struct fields *fields, struct stat_row *row)
{
	size_t count = 1 + (number_may_go_on(fields, 0, ",") &&
			    fields_peek(fields, 1).size == strlen("00%"));
	struct bytes last = fields_peek(fields, count - 1);

	if (text_count_leading(last, DIGITS) && text_ends_with(last, "%")) {
		row->variance = take(fields, count);
		row->variance.size--;
	}
}

/* `exact` asks for the percentage as perf writes it. A spreadsheet drops its zeros. */
static bool take_running(struct fields *fields, bool exact, struct stat_row *row)
{
	struct decimal percent;

	row->running = take(fields, 1);
	/* In "100,45,K/sec" the 45 is the metric, and in "50,45,3,GHz" it is not. */
	bool is_split = number_may_go_on(fields, 0, ",") && fields_peek(fields, 1).size == 2 &&
			(!fields_peek(fields, 2).size || is_number(fields_peek(fields, 2)));

	row->percent = take(fields, 1 + is_split);
	row->is_closed = number_places(row->percent) == 2 || text_equals(row->percent, "100") ||
			 fields->next + 1 < fields->count;
	take_variance(fields, row);
	if (exact && is_number(fields_peek(fields, 1))) /* where the metric's unit belongs */
		return false;
	return is_number(row->running) && !number_read(row->percent, '.', &percent) &&
	       (uint64_t)decimal_shift(percent, 2) <= 10000 &&
	       (exact ? number_places(row->percent) == 2
		      : percent.digits || text_equals(row->running, "0"));
}

static bool only_empties_remain(const struct fields *fields)
{
	for (size_t i = fields->next; i < fields->count; i++)
		if (fields->items[i].size)
			return false;
	return true;
}

/* A cgroup's name may be a number, so each reading is tried, the likeliest first. */
bool fields_take_rest(struct fields *fields, struct stat_row *row)
{
	static const struct {
		bool has_cgroup, exact;
	} readings[] = { { false, true }, { true, true }, { false, false }, { true, false } };
	const struct stat_row head = *row;
	const size_t start = fields->next;

	for (size_t i = 0; i < ARRAY_SIZE(readings); i++) {
		*row = head;
		fields->next = start;
		if (readings[i].has_cgroup)
			row->cgroup = take(fields, 1);
		take_variance(fields, row);
		if (text_count_leading(row->cgroup, "#("))
			continue;
		if (only_empties_remain(fields) || take_running(fields, readings[i].exact, row))
			return true;
	}
	return false;
}

bool fields_hold_count(const struct fields *fields)
{
	for (size_t i = 1; i < fields->count; i++) {
		struct bytes before = fields->items[i - 1];

		if ((before.size ? is_unit(before) || is_value(before) : i > 1) &&
		    is_known_event(fields->items[i]))
			return true;
	}
	return false;
}
