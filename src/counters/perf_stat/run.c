#include "counters/perf_stat/run.h"

#include <errno.h>

#include "counters/events/names.h"
#include "counters/perf_stat/fields.h"

#define SECONDS_TO_NS 9
#define MS_TO_NS 6
#define MILLISECONDS "msec ms"

struct conversion {
	char mark;	       /* the run's decimal mark, or 0 */
	struct bytes bad_part; /* the first part that could not be read */
	const char *cause;
	int64_t time_ns, duration_ns; /* of the latest interval, or of the whole run */
};

/* The time of an interval is no guide: it has a point in every locale. */
static char decimal_mark(const struct stat_run *run, struct bytes elapsed)
{
	char mark = number_last_mark(elapsed);

	for (const struct stat_row *row = run->rows; !mark && row < run->rows + run->count; row++) {
		const struct bytes never_grouped[] = { row->percent, row->variance, row->metric };

		if (number_places(row->value) != 3)
			mark = number_last_mark(row->value);
		for (size_t i = 0; i < ARRAY_SIZE(never_grouped) && !mark; i++)
			mark = number_last_mark(never_grouped[i]);
	}
	return mark;
}

static void set_failure(struct conversion *conversion, struct bytes bad_part, const char *cause)
{
	if (conversion->cause)
		return;
	conversion->bad_part = bad_part;
	conversion->cause = cause;
}

/* Its digits are UNKNOWN if it is absent or unreadable. */
static struct decimal read_decimal(struct conversion *conversion, struct bytes text, char mark)
{
	struct decimal number = { UNKNOWN };
	const char *cause = text.size ? number_read(text, mark, &number) : NULL;

	if (!cause)
		return number;
	set_failure(conversion, text, cause);
	return (struct decimal){ UNKNOWN };
}

/* For times and percentages, which never have grouped thousands. */
static int64_t read_shifted(struct conversion *conversion, struct bytes text, int power)
{
	struct decimal number = read_decimal(conversion, text, number_last_mark(text));

	return is_known(number.digits) ? decimal_shift(number, power) : UNKNOWN;
}

static double fraction_of(int64_t part, int64_t whole)
{
	return is_known(part) ? ratio(part, whole) : UNKNOWN;
}

static bool is_clock(struct bytes event)
{
	struct event_code code;

	return name_event_to_code(event, &code) && code_is_clock(code);
}

/* With no unit, old versions give ms with six places, and some new ones whole ns. */
static bool is_in_ms(const struct stat_row *row, struct decimal value, int64_t running_ns)
{
	if (row->unit.size)
		return text_is_one_of(row->unit, MILLISECONDS);
	return is_clock(row->event) &&
	       (value.places || number_places(row->value) == 6 || value.digits < running_ns / 1000);
}

static void read_value(struct conversion *conversion, const struct stat_row *row,
		       struct longpole_count *count)
{
	if (text_is_one_of(row->unit, MILLISECONDS) || (!row->unit.size && is_clock(row->event)))
		count->unit = "ns";
	else if (is_clock(row->event) && !text_equals(row->unit, "ns"))
		set_failure(conversion, row->unit, "is not a unit that perf gives a clock");
	if (is_state(row->value)) {
		count->state = text_contains(row->value, "supported")	? LONGPOLE_NOT_SUPPORTED
			       : text_contains(row->value, "permitted") ? LONGPOLE_NOT_PERMITTED
									: LONGPOLE_NOT_COUNTED;
		/* perf shows 100% of no time at all; 0% does mean that it never got a counter. */
		if (count->running_fraction > 0 || count->state != LONGPOLE_NOT_COUNTED)
			count->running_fraction = UNKNOWN;
		count->variance_percent = UNKNOWN;
		return;
	}
	struct decimal value = read_decimal(conversion, row->value, conversion->mark);

	if (is_known(value.digits) && is_in_ms(row, value, count->running_ns))
		value = (struct decimal){ decimal_shift(value, MS_TO_NS) };
	if (!is_known(value.digits))
		set_failure(conversion, row->value, "is out of range");
	count->state = LONGPOLE_COUNTED;
	count->value = value.digits;
	count->decimals = value.places;
}

static void read_time(struct conversion *conversion, const struct stat_row *row)
{
	int64_t time_ns = read_shifted(conversion, row->time, SECONDS_TO_NS);

	if (!is_known(time_ns) && is_known(conversion->time_ns))
		conversion->duration_ns = UNKNOWN;
	else if (time_ns > conversion->time_ns)
		conversion->duration_ns = time_ns - known_or(conversion->time_ns, 0);
	else if (time_ns < conversion->time_ns) /* another run was appended */
		conversion->duration_ns = time_ns;
	conversion->time_ns = time_ns;
}

static const char *copy_part(char **spare, struct bytes part)
{
	char *copy = *spare;

	if (!part.size)
		return NULL;
	*spare = mempcpy(copy, part.data, part.size);
	*(*spare)++ = '\0';
	return copy;
}

static int add_row(struct conversion *conversion, const struct stat_row *row,
		   struct longpole_counts *counts, struct longpole_error *error)
{
	struct longpole_count count = COUNT_UNKNOWN;
	char strings[STAT_LINE_LIMIT + 4], *spare = strings;
	struct decimal running = read_decimal(conversion, row->running, conversion->mark);

	count.event = copy_part(&spare, row->event);
	count.cgroup = copy_part(&spare, row->cgroup);
	count.scope = copy_part(&spare, row->scope);
	count.unit = copy_part(&spare, row->unit);
	count.cpus = (int)min64(text_to_number(row->cpus), INT32_MAX);
	count.running_ns = decimal_shift(running, 0);
	count.running_fraction = fraction_of(read_shifted(conversion, row->percent, 2), 10000);
	count.variance_percent = fraction_of(read_shifted(conversion, row->variance, 2), 100);
	read_value(conversion, row, &count);
	read_time(conversion, row);
	count.time_ns = conversion->time_ns;
	count.duration_ns = conversion->duration_ns;
	if (conversion->cause) {
		fail(error, EINVAL, "line %zu: \"%.*s\" %s", row->line,
		     (int)min64((int64_t)conversion->bad_part.size, 80),
		     conversion->bad_part.data ?: "", conversion->cause);
		return advise(error, EINVAL, STAT_ADVICE);
	}
	return counts_add(counts, &count) ? fail_for_memory(error) : 0;
}

/* In an excerpt the first interval did not start at 0, and shows it by being far too long. */
static void forget_first_duration(struct longpole_counts *counts, size_t first)
{
	int64_t time_ns = longpole_counts_at(counts, first)->time_ns;
	const struct longpole_count *second,
		*last = longpole_counts_at(counts, counts_size(counts) - 1);
	size_t end = first;

	while ((second = longpole_counts_at(counts, end)) && second->time_ns == time_ns)
		end++;
	/* The last interval is no measure: it ends when the job does. */
	if (second && second->time_ns < last->time_ns && time_ns / 3 > second->duration_ns / 2)
		while (first < end)
			counts_edit(counts, first++)->duration_ns = UNKNOWN;
}

int stat_run_end(struct stat_run *run, struct bytes elapsed, struct longpole_counts *counts,
		 struct longpole_error *error)
{
	if (!run->count)
		return 0;
	struct conversion conversion = { .mark = decimal_mark(run, elapsed), .time_ns = UNKNOWN };
	size_t first = counts_size(counts);
	int status = 0;

	conversion.duration_ns = read_shifted(&conversion, elapsed, SECONDS_TO_NS);
	for (size_t i = 0; i < run->count && !status; i++)
		status = add_row(&conversion, &run->rows[i], counts, error);
	if (!status && run->rows->time.size)
		forget_first_duration(counts, first);
	free(run->rows);
	*run = (struct stat_run){ 0 };
	return status;
}
