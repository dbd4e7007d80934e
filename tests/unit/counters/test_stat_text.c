#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "counters/counts.h"
#include "support/support.h"

#define PICK(seed, choices) ((choices)[random_below(seed, ARRAY_SIZE(choices))])

static const char *const samples[] = {
	"9.39,msec,task-clock,9390207,100.00,0.059,CPUs utilized\n"
	"3120,,page-faults,9390207,62.50,332.261,K/sec\n",

	"     0.100148997,S0-D0-C1,2,9,24,msec,cpu-clock,job,1,53%,9241929,100,00,0,CPUs utilized\n"
	"     0.100148997,S0-D0-C1,2,3122,,cpu/event=2,umask=1/,job,0,03%,9241929,50,25,,\n",

	"123456,cycles\n12.345678,task-clock\n<not counted>,page-faults\n",

	"{\"cpu\" : \"0\", \"counter-value\" : \"8,228568\", \"unit\" : \"msec\", \"event\" : "
	"\"task-clock\", \"event-runtime\" : 8228779, \"pcnt-running\" : 100,00}\n",

	" Performance counter stats for './load' (3 runs):\n\n"
	"      9,05 msec task-clock      #    0,056 CPUs utilized   ( +-  3,13% )\n"
	"     3.120      page-faults     #  344,628 K/sec           ( +-  0,03% )  (62,50%)\n\n"
	"   0,160684 +- 0,000100 seconds time elapsed  ( +-  0,18% )\n",
};

static void counts_free_at(struct longpole_counts **counts)
{
	longpole_counts_free(*counts);
}

/* NULL if it is refused. The copy lets the sanitizer see a read past the end. */
static struct longpole_counts *parse(struct bytes text)
{
	AUTO_FREE char *copy = xcalloc(text.size ?: 1, 1);
	struct longpole_counts *counts = NULL;
	struct longpole_error error;
	int status = longpole_parse_perf_stat(memcpy(copy, text.data, text.size), text.size,
					      &counts, &error);

	assert_true(status ? status == EINVAL && *error.message && *error.remedy : counts != NULL);
	return counts;
}

static void assert_same_text(const char *found, const char *wanted)
{
	assert_string_equal(found ?: "", wanted ?: "");
}

static void any_csv_row_survives_the_trip(void **state)
{
	static const char *const separators[] = { ",", ";", "\t", " ", "|", "::", "#@#" };
	static const char *const scopes[] = { NULL, "CPU3", "kworker/0:1-77", "S1-D0-C12" };
	static const char *const events[] = { "cycles:u", "my_label", "cpu/event=0x3c,umask=1/k" };
	static const char *const cgroups[] = { NULL, "job", "/system.slice/a-1.scope", "4242" };
	AUTO(buffer_deinit) struct buffer line = { 0 };
	uint64_t seed = 1;

	for (int i = 0; i < 20000; i++) {
		const char *separator = PICK(&seed, separators), *scope = PICK(&seed, scopes);
		const char *event = PICK(&seed, events), *cgroup = PICK(&seed, cgroups);
		int64_t value = random_below(&seed, INT64_C(1) << random_below(&seed, 63));
		int64_t running_ns =
			101 + random_below(&seed, INT64_C(1) << random_below(&seed, 40));
		int percent = (int)random_below(&seed, 10001);
		char mark = ".,"[random_below(&seed, 2)];
		bool has_time = random_below(&seed, 2), has_variance = random_below(&seed, 2);

		line.size = 0;
		if (has_time)
			buffer_printf(&line, "     1.000000002%s", separator);
		if (scope)
			buffer_printf(&line, *scope == 'S' ? "%s%s2%s" : "%s%s", scope, separator,
				      separator);
		buffer_printf(&line, "%" PRId64 "%s%s%s%s", value, separator, separator, event,
			      separator);
		if (cgroup)
			buffer_printf(&line, "%s%s", cgroup, separator);
		if (has_variance)
			buffer_printf(&line, "1%c50%%%s", mark, separator);
		buffer_printf(&line, "%" PRId64 "%s%d%c%02d%s%d%sK/sec\n", running_ns, separator,
			      percent / 100, mark, percent % 100, separator, i % 120, separator);
		AUTO(counts_free_at) struct longpole_counts *counts = parse(buffer_bytes(&line));
		const struct longpole_count *count =
			counts ? longpole_counts_at(counts, 0) : &COUNT_UNKNOWN;

		if (count->value != value || count->running_ns != running_ns ||
		    count->running_fraction != ratio(percent, 10000))
			fail_msg("%s", buffer_string(&line));
		assert_same_text(count->event, event);
		assert_same_text(count->scope, scope);
		assert_same_text(count->cgroup, cgroup);
		assert_int_equal(count->time_ns, has_time ? 1000000002 : UNKNOWN);
		assert_true(count->variance_percent == (has_variance ? 1.5 : UNKNOWN));
	}
}

static void clocks_are_exact(void **state)
{
	AUTO(counts_free_at)
	struct longpole_counts *counts =
		parse(bytes_of("9007199254.740993,,task-clock\n3.250,Joules,power/energy-pkg/\n"));

	assert_int_equal(longpole_counts_at(counts, 0)->value, INT64_C(9007199254740993));
	assert_int_equal(longpole_counts_at(counts, 1)->value, 325);
	assert_int_equal(longpole_counts_at(counts, 1)->decimals, 2);
}

static void assert_no_wrong_number(const struct longpole_count *part,
				   const struct longpole_count *whole)
{
	assert_int_equal(part->value, whole->value);
	assert_int_equal(part->time_ns, whole->time_ns);
	assert_string_equal(part->name, whole->name);
	assert_true(part->running_ns < 0 || part->running_ns == whole->running_ns);
	assert_true(part->duration_ns < 0 || part->duration_ns == whole->duration_ns);
	assert_true(part->running_fraction < 0 ||
		    part->running_fraction == whole->running_fraction);
	assert_true(part->variance_percent < 0 ||
		    part->variance_percent == whole->variance_percent);
}

static void a_cut_at_any_byte_gives_no_wrong_number(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		AUTO(counts_free_at) struct longpole_counts *whole = parse(bytes_of(samples[i]));

		assert_null(longpole_counts_note(whole, 0));
		for (struct bytes text = bytes_of(samples[i]); text.size--;) {
			AUTO(counts_free_at) struct longpole_counts *part = parse(text);

			for (size_t row = 0; part && row < counts_size(part); row++)
				assert_no_wrong_number(longpole_counts_at(part, row),
						       longpole_counts_at(whole, row));
		}
	}
}

static void garbage_is_survived(void **state)
{
	static const char hostile[] = "\0\n\r\t \",.;/%#([<>{}\\-09E+\033\xa0\xfe\xff";
	AUTO(buffer_deinit) struct buffer text = { 0 };
	uint64_t seed = 2;

	for (int i = 0; i < 20000; i++) {
		text.size = 0;
		buffer_append_string(&text, i % 50 ? "" : "\xff\xfe");
		buffer_append_string(&text, PICK(&seed, samples));
		for (int64_t left = random_below(&seed, 1 << (i % 7)); left >= 0; left--)
			text.data[random_below(&seed, (int64_t)text.size)] = PICK(&seed, hostile);
		AUTO(counts_free_at) struct longpole_counts *counts = parse(buffer_bytes(&text));

		for (size_t row = 0; counts && row < counts_size(counts); row++) {
			const struct longpole_count *count = longpole_counts_at(counts, row);

			assert_int_equal(count->state == LONGPOLE_COUNTED, is_known(count->value));
		}
	}
}

static void no_text_is_refused(void **state)
{
	struct longpole_counts *counts;

	assert_int_equal(longpole_parse_perf_stat(NULL, 0, &counts, NULL), EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_csv_row_survives_the_trip),
		cmocka_unit_test(clocks_are_exact),
		cmocka_unit_test(a_cut_at_any_byte_gives_no_wrong_number),
		cmocka_unit_test(garbage_is_survived),
		cmocka_unit_test(no_text_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
