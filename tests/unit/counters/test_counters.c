/* Event encodings, hybrid CPUs and multiplexing, on a made-up machine so that they run anywhere. */
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "base/units.h"
#include "counters/targets/cgroups.h"
#include "counters/targets/perf_counters.h"
#include "support/support.h"

static char root[] = "/tmp/longpole-unit-XXXXXX";
static VECTOR(char *) made;

/* With no text it is a folder. */
static void make(const char *path, const char *text)
{
	char *whole = xasprintf("%s/%s", root, path);

	assert_true(text ? file_replace(whole, bytes_of(text), 0600) : !mkdir(whole, 0700));
	vector_push(&made, whole);
}

static int make_machine(void **state)
{
	static const char *const files[][2] = {
		{ "cpu_core" },
		{ "cpu_core/type", "4\n" },
		{ "cpu_core/cpus", "0-1\n" },
		{ "cpu_atom" },
		{ "cpu_atom/type", "10\n" },
		{ "cpu_atom/cpus", "2,3\n" },
		{ "cpu_atom/format" },
		{ "cpu_atom/format/event", "config:0-7,32-35\n" },
		{ "cpu_atom/format/edge", "config:18\n" },
		{ "cpu_atom/format/ldlat", "config1:0-15\n" },
		{ "cpu_atom/events" },
		{ "cpu_atom/events/loads", "event=0xd0,ldlat=3\n" },
		{ "uncore" },
		{ "uncore/type", "20\n" },
		{ "uncore/cpumask", "2\n" },
		{ "v2" },
		{ "v2/a" },
		{ "v2/a/b" },
		{ "v2/ab\\x2d" },
		{ "v2/a.file", "" },
		{ "perf 1" },
		{ "perf 1/a" },
		{ "cpuacct" },
		{ "cpuacct/a" },
		{ "cpuacct/old" },
	};

	assert_non_null(mkdtemp(root));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		make(files[i][0], files[i][1]);
	return 0;
}

static int remove_machine(void **state)
{
	while (made.count) {
		remove(made.items[--made.count]);
		free(made.items[made.count]);
	}
	vector_deinit(&made);
	return rmdir(root);
}

static struct event_spec spec_of(const char *event)
{
	AUTO(event_list_deinit) struct event_list list;

	assert_int_equal(event_list_init(&list, event, root, NULL), 0);
	return list.specs[list.count - 1];
}

static void assert_code(const char *event, uint32_t type, uint64_t config)
{
	assert_int_equal(spec_of(event).attr.type, type);
	assert_int_equal(spec_of(event).attr.config, config);
}

/* The numbers are those of perf_event_open(2). */
static void each_counter_of_mesos_has_its_code(void **state)
{
	static const char *const plain[][10] = {
		{ "cycles", "instructions", "cache_references", "cache_misses", "branches",
		  "branch_misses", "bus_cycles", "stalled_cycles_frontend",
		  "stalled_cycles_backend", "ref_cycles" },
		{ "cpu_clock", "task_clock", "page_faults", "context_switches", "cpu_migrations",
		  "minor_faults", "major_faults", "alignment_faults", "emulation_faults" },
	};
	static const char *const caches[] = { "l1_dcache", "l1_icache", "llc", "dtlb",
					      "itlb",	   "branch",	"node" };
	static const char *const operations[][2] = { { "loads", "load_misses" },
						     { "stores", "store_misses" },
						     { "prefetches", "prefetch_misses" } };
	static const int operations_of[] = { 7, 5, 7, 7, 1, 1, 7 };
	char spelt[EVENT_NAME_LIMIT];
	int count = 0;

	for (uint32_t type = 0; type < 2; type++)
		for (int config = 0; config < 10 && plain[type][config]; config++, count++)
			assert_code(plain[type][config], type, config);
	for (int i = 0; i < 7 * 3 * 2; i++) {
		int cache = i / 6, operation = i / 2 % 3, is_miss = i % 2;
		AUTO_FREE char *name =
			xasprintf("%s_%s", caches[cache], operations[operation][is_miss]);

		if (!(operations_of[cache] >> operation & 1))
			continue;
		assert_code(name, 3, cache | operation << 8 | is_miss << 16);
		name_as_mesos(bytes_of(name), spelt);
		assert_string_equal(spelt, name);
		count++;
	}
	assert_int_equal(count, 51);
}

static void other_spellings_and_forms(void **state)
{
	assert_code(" TASK-Clock ", 1, 1);
	assert_code("cs", 1, 3);
	assert_code("r1A8:u", 4, 0x1a8);
	assert_code("cycles,cpu_atom/instructions/k", 0, UINT64_C(10) << 32 | 1);
	assert_code("cpu_atom/event=0x3c4,edge/", 10, UINT64_C(3) << 32 | 1 << 18 | 0xc4);
	assert_code("uncore/config=17/", 20, 17);
	assert_int_equal(spec_of("cpu_atom/loads/").attr.config1, 3);

	struct event_spec spec = spec_of("{cycles,instructions:pp}:uH");

	assert_string_equal(spec.text, "instructions:ppuH");
	assert_true(spec.joins_previous && spec.attr.exclude_kernel && !spec.attr.exclude_user &&
		    spec.attr.exclude_guest);
	assert_int_equal(spec.attr.precise_ip, 2);
}

static void a_name_has_no_modifiers(void **state)
{
	static const char *const cases[][2] = {
		{ "r1a8:u", "r1a8" },
		{ "msr/tsc/uk", "msr/tsc/" },
		{ "sched:sched_switch:H", "sched:sched_switch" },
		{ "INST_RETIRED:ANY_P:u:p", "inst_retired:any_p" },
		{ "L2_LINES_IN:S", "l2_lines_in:s" },
		{ "a/b", "a/b" },
		{ "up", "up" },
	};
	char name[EVENT_NAME_LIMIT];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		name_as_mesos(bytes_of(cases[i][0]), name);
		assert_string_equal(name, cases[i][1]);
	}
}

static void a_models_own_names_come_from_libpfm(void **state)
{
#ifndef __x86_64__
	skip();
#endif
	assert_code("INST_RETIRED:ANY_P", 4, 0xc0);
	assert_code("br_misp_retired.conditional", 4, 0x1c5);
	assert_true(spec_of("skl::INST_RETIRED:ANY_P:kp").attr.exclude_user);
}

static void what_is_no_event_is_refused_by_name(void **state)
{
	static const char *const cases[][2] = {
		{ "cycels", "Did you mean cycles?" },
		{ "pagefaults:u", "Did you mean page-faults?" },
		{ "zzz", "--list" },
		{ "", "empty entry" },
		{ "cs,,cs", "empty entry" },
		{ "cycles:z", "modifier" },
		{ "{cycles", "group" },
		{ "{cs}u", "group" },
		{ "{cs,{cs}}", "group" },
		{ "rxyz", "no event" },
		{ "r11112222333344445", "no event" },
		{ "nopmu/x/", "no PMU" },
		{ "cpu_atom/loads", "PMU/TERMS/" },
		{ "cpu_atom/edge=2/", "does not fit" },
		{ "cpu_atom/nothing/", "no event or term" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(event_list_deinit) struct event_list list;
		struct longpole_error error;

		assert_int_equal(event_list_init(&list, cases[i][0], root, &error), EINVAL);
		if (!strstr(error.message, cases[i][1]) && !strstr(error.remedy, cases[i][1]))
			fail_msg("%s: %s. %s", cases[i][0], error.message, error.remedy);
	}
}

static void any_text_at_all_is_parsed_or_refused(void **state)
{
	static const char *const pieces[] = { "{",  "}",	",",	  "/",	 ":", "u",
					      "cs", "cpu_atom", "event=", "0x1", "r", " " };

	for (uint64_t round = 1; round <= 5000; round++) {
		AUTO(event_list_deinit) struct event_list list;
		AUTO(buffer_deinit) struct buffer text = { 0 };
		uint64_t seed = round;

		for (int64_t i = random_below(&seed, 9); i--;)
			buffer_append_string(&text,
					     pieces[random_below(&seed, ARRAY_SIZE(pieces))]);
		int result = event_list_init(&list, buffer_string(&text), root, NULL);

		assert_true(result == EINVAL || (!result && list.count));
	}
}

static struct buffer opened;

/* Stands in for perf_event_open(). Of 100 ns, the big cores run a counter for 30 and the small
 * for 20. */
long syscall(long number, ...)
{
	va_list arguments;

	va_start(arguments, number);
	const struct perf_event_attr *attr = va_arg(arguments, struct perf_event_attr *);

	(void)va_arg(arguments, pid_t);
	int cpu = va_arg(arguments, int), leader = va_arg(arguments, int),
	    fd = memfd_create("counter", 0);
	bool is_small = attr->config >> 32 == 10 || attr->type == 10;
	struct reading reading = { is_small ? 100 : 900, 100, is_small ? 20 : 30 };

	va_end(arguments);
	buffer_printf(&opened, " %s%u:%llx@%d", leader < 0 ? "" : "+", attr->type, attr->config,
		      cpu);
	return pwrite(fd, &reading, sizeof(reading), 0) == sizeof(reading) ? fd : -1;
}

static struct estimate measure(const char *events, int first_cpu, int last_cpu,
			       const char *expected_opens)
{
	AUTO(event_list_deinit) struct event_list list;
	AUTO(perf_counters_deinit) struct perf_counters counters;

	assert_int_equal(event_list_init(&list, events, root, NULL), 0);
	assert_int_equal(perf_counters_init(&counters, &list), 0);
	for (int cpu = first_cpu; cpu <= last_cpu; cpu++)
		assert_int_equal(perf_counters_open_at(&counters, (struct site){ .cpu = cpu }), 0);
	assert_string_equal(buffer_string(&opened), expected_opens);
	buffer_deinit(&opened);
	perf_counters_read(&counters);
	return perf_counter_estimate(counters.items);
}

static void a_hybrid_cpu_counts_on_every_kind_of_core(void **state)
{
	struct pmu types[MOST_CORE_TYPES];

	assert_int_equal(pmu_find_core_types(root, types), 2);
	struct estimate thread =
		measure("{cycles,r3c}", -1, -1,
			types->type == 4 ? " 0:400000000@-1 +4:3c@-1 0:a00000000@-1 +10:3c@-1"
					 : " 0:a00000000@-1 +10:3c@-1 0:400000000@-1 +4:3c@-1");
	struct estimate cpus =
		measure("cycles,uncore/config=1/", 1, 2, " 0:400000000@1 0:a00000000@2 20:1@2");

	assert_int_equal(estimate_value(&thread), (900 + 100) * 100 / 50);
	assert_true(thread.running_ns == 50 && thread.enabled_ns == 100);
	assert_int_equal(estimate_value(&cpus), 900 * 100 / 30 + 100 * 100 / 20);
}

static void a_models_code_stays_on_its_own_kind_of_core(void **state)
{
	AUTO(event_list_deinit) struct event_list list = { 0 };
	struct longpole_error error;

#ifndef __x86_64__
	skip();
#endif
	measure("INST_RETIRED:ANY_P", -1, -1, " 4:c0@-1");
	measure("INST_RETIRED:ANY_P", 1, 2, " 4:c0@1");
	make("cpu_core/type", "8\n");
	int result = event_list_init(&list, "INST_RETIRED:ANY_P", root, &error);

	make("cpu_core/type", "4\n");
	assert_int_equal(result, EINVAL);
	assert_non_null(strstr(error.remedy, "PMU/config=0xc0/"));
}

static int64_t estimate_of(struct reading before, struct reading first, struct reading second)
{
	struct estimate estimate = { 0 };

	estimate_add(&estimate, before, first);
	estimate_end_site(&estimate);
	estimate_add(&estimate, (struct reading){ 0 }, second);
	estimate_end_site(&estimate);
	return estimate_value(&estimate);
}

static void multiplexed_counts_are_scaled(void **state)
{
	const struct reading none = { 0 }, starved = { 0, 50, 0 };
	const int64_t huge = INT64_C(1) << 60, day = 86400 * SECOND;

	assert_int_equal(estimate_of(none, (struct reading){ 0, 9, 9 }, none), 0);
	assert_int_equal(estimate_of(none, none, none), UNKNOWN);
	assert_int_equal(estimate_of(none, starved, none), UNKNOWN);
	assert_int_equal(estimate_of(none, (struct reading){ 10, 100, 25 }, starved), 60);
	/* An interval is scaled by its own turns, and not by those before it. */
	assert_int_equal(estimate_of((struct reading){ 10, 100, 10 },
				     (struct reading){ 17, 200, 110 }, none),
			 7);
	assert_int_equal(estimate_of(none, (struct reading){ huge + 1, 2 * day, day }, none),
			 2 * huge + 2);
}

/* `layout` has 2 for v2, and p and c for v1's perf_event and cpuacct. A ! marks what is only in
 * cpuacct. */
static void assert_found(const char *layout, const char *pattern, const char *expected)
{
	static const char *const lines[] = { "none %s/v2 cgroup2 rw 0 0\n",
					     "none %s/perf\\0401 cgroup rw,perf_event 0 0\n",
					     "none %s/cpuacct cgroup rw,cpu,cpuacct 0 0\n" };
	AUTO(buffer_deinit) struct buffer text = { 0 };
	AUTO(cgroup_mounts_deinit) struct cgroup_mounts mounts;
	AUTO(cgroup_list_deinit) struct cgroup_list list = { 0 };
	AUTO_FREE char *table = xasprintf("%s/mounts", root);
	AUTO_FREE char *whole_pattern = xasprintf(pattern, root);

	for (; *layout; layout++)
		buffer_printf(&text, lines[*layout == '2' ? 0 : *layout == 'p' ? 1 : 2], root);
	make("mounts", buffer_string(&text));
	assert_int_equal(cgroup_mounts_init(&mounts, table, NULL), 0);
	for (int i = 0; i < 2; i++)
		assert_int_equal(cgroups_find(&mounts, whole_pattern, &list, NULL),
				 *expected ? 0 : ENOENT);
	text.size = 0;
	for (size_t i = 0; i < list.count; i++)
		buffer_printf(&text, "%s%s", list.items[i].name,
			      list.items[i].hierarchy == HIERARCHY_CPUACCT ? "! " : " ");
	assert_string_equal(buffer_string(&text), expected);
}

static void cgroups_are_found_under_each_layout(void **state)
{
	assert_found("2", "a*", "a ab\\x2d ");
	assert_found("2", "/a/b/", "a/b ");
	assert_found("2", "ab\\x2d", "ab\\x2d ");
	assert_found("2", "%s/v2/*/b", "a/b ");
	assert_found("2", "/", "/ ");
	assert_found("2", "../cpuacct", "");
	assert_found("cp", "a*", "a ");
	assert_found("c2p", "a*", "a ");
	assert_found("c2", "old", "old! ");
	assert_found("c", "a", "a! ");
	assert_found("c2", "%s/cpuacct/a", "a! ");
	assert_found("c2", "%s/v2/old", "");
	assert_found("", "a", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_counter_of_mesos_has_its_code),
		cmocka_unit_test(other_spellings_and_forms),
		cmocka_unit_test(a_name_has_no_modifiers),
		cmocka_unit_test(a_models_own_names_come_from_libpfm),
		cmocka_unit_test(what_is_no_event_is_refused_by_name),
		cmocka_unit_test(any_text_at_all_is_parsed_or_refused),
		cmocka_unit_test(a_hybrid_cpu_counts_on_every_kind_of_core),
		cmocka_unit_test(a_models_code_stays_on_its_own_kind_of_core),
		cmocka_unit_test(multiplexed_counts_are_scaled),
		cmocka_unit_test(cgroups_are_found_under_each_layout),
	};

	setenv("LIBPFM_FORCE_PMU", "skl", true);
	return cmocka_run_group_tests(tests, make_machine, remove_machine);
}
