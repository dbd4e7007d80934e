/* What makes a name the same in every run. */
#include "support/support.h"

#include "analysis/diff/random_names.h"
#include "analysis/diff/stable_names.h"
#include "base/bytes.h"
#include "model/function_name.h"

static void check_stable(const struct live_pids *pids, const char *name, const char *expected)
{
	AUTO(buffer_deinit) struct buffer stable = { 0 };

	name_append_stable(&stable, bytes_of(name), pids);
	assert_string_equal(buffer_string(&stable), expected);
}

static void temporary_names_are_taken_out(void **state)
{
	static const char *const cases[][2] = {
		{ "as /tmp/ccXq3ZbT.s", "as /tmp/cc*.s" },
		{ "ccabcdef.ltrans0.o", "cc*.ltrans0.o" },
		{ "rm tmp.abcdefghij", "rm tmp.*" },
		{ "/tmp/tmp_a3x_k9z/x.py", "/tmp/tmp*/x.py" },
		{ "ansible-tmp-1700000000.12345-4321-98765/AnsiballZ_ping.py",
		  "ansible-tmp-*/AnsiballZ_ping.py" },
		{ "ansible-local-4321ab_cd3fg/tmpq1w2e3r4", "ansible-local-*/tmp*" },
		{ "/tmp/build.123456/out", "/tmp/build.*/out" },
		{ "cmTC_3fa9c.dir", "cmTC_*.dir" },
		{ "job 123e4567-e89b-12d3-a456-426614174000", "job *" },
		{ "123E4567-E89B-12D3-A456-426614174000.py", "*.py" },
		{ "checkout 9fceb02d0ae598e9", "checkout *" },
		{ "cat /proc/77/stat log-1700000123", "cat /proc/*/stat log-*" },
	};
	static const char *const kept[] = {
		"cc1 ccompile.c",     "cc1 file123.c",
		"sleep 0.25",	      "head -c 100000000",
		"tmpfiles.d",	      "java org.example.MainClass",
		"cc1 lib_utf8proc.c", "/tmp/my-script",
		"make CFLAGS_EXTRA1", "",
	};
	const struct live_pids none = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check_stable(&none, cases[i][0], cases[i][1]);
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		check_stable(&none, kept[i], kept[i]);
}

static void random_names_are_told_in_pairs(void **state)
{
	static const char *const alike[][3] = {
		{ "python3 aB3xYz91Qk", "python3 Tq0LmmW8ez", "python3 *" },
		{ "python3 HqLoPzWxKe", "python3 qzkfmwplxa", "python3 *" },
		{ "AbcDefGhij", "KLMNOPQRST", "*" },
		{ "xkqzvbnwpf", "jgtyhzcmwd", "*" },
		{ "/tmp/build.Abcdef/out", "/tmp/build.x7QpLk/out", "/tmp/build.*/out" },
		{ "jobx7QpLk.py", "jobxM2rrT.py", "jobx*.py" },
		{ "q8ZtLw0bdata", "qR4mXc7Hdata", "*data" },
		{ "test_k3_x9zq1.py", "test_0vw_fj8d.py", "test_*.py" },
		{ "as a-1f2e3d.s", "as a-9c04b7.s", "as a-*.s" },
		{ "cp x7QpLk Wd93Ks", "cp M2rrTb uY6hZq", "cp * *" },
		{ "a-1x9kq7z", "a-w3vj8m", "a-*" },
		{ "out.*", "out.12345678", "out.*" },
	};
	static const char *const apart[][2] = {
		{ "python3 build.py", "python3 check.py" },
		{ "python3 preprocess", "python3 statistics" },
		{ "cc1 parser.c", "cc1 lexers.c" },
		{ "cc1 crypto.c", "cc1 x509v3.c" },
		{ "java BuildProject", "java DeployAssets" },
		{ "/tmp/test_parser1.py", "/tmp/test_parser2.py" },
		{ "seq 1234567", "seq 7654321" },
		{ "sha256sum", "sha512sum" },
		{ "make INSTALL", "make RELEASE" },
		{ "a_x7QpLk", "b_M2rrTb" },
		{ "alpha.x7QpLk", "bravo.M2rrTb" },
		{ "x7QpLk.py", "M2rrTb.sh" },
		{ "run x7QpLk 1", "run M2rrTb 2" },
		{ "run x7QpLk", "run M2rrTb again" },
		{ "kill *", "kill server" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(alike); i++) {
		AUTO(buffer_deinit) struct buffer shared = { 0 };
		struct bytes a = bytes_of(alike[i][0]), b = bytes_of(alike[i][1]);

		if (names_compare_punctuation(a, b) || !names_differ_at_random(a, b, 0))
			fail_msg("%s is kept apart", a.data);
		names_append_shared(&shared, a, b);
		assert_string_equal(buffer_string(&shared), alike[i][2]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(apart); i++)
		if (names_differ_at_random(bytes_of(apart[i][0]), bytes_of(apart[i][1]), 0))
			fail_msg("%s is taken for random", apart[i][0]);
}

static void what_mktemp_makes_is_nearly_always_told(void **state)
{
	static const char alphabet[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
	static const struct {
		size_t size;
		int most_missed;
	} templates[] = { { 6, 100 }, { 8, 25 }, { 10, 5 }, { 16, 0 } };
	unsigned short seed[3] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(templates); i++) {
		size_t size = templates[i].size;
		int missed = 0;

		for (int pair = 0; pair < 10000; pair++) {
			char text[32];

			for (size_t at = 0; at < 2 * size; at++)
				text[at] = alphabet[(size_t)nrand48(seed) % strlen(alphabet)];
			missed += !names_differ_at_random((struct bytes){ text, size },
							  (struct bytes){ text + size, size }, 0);
		}
		assert_in_range(missed, 0, templates[i].most_missed);
	}
}

static void only_a_live_process_makes_a_number_a_pid(void **state)
{
	AUTO(tree_deinit) struct tree tree;
	struct live_pids pids = { &tree, .time_ns = 10 };

	tree_init(&tree, NULL);
	map_put(&pids.latest, 4321, vector_push(&tree.processes, (struct process){ .end_ns = 20 }));
	map_put(&pids.latest, 4322, vector_push(&tree.processes, (struct process){ .end_ns = 5 }));
	map_put(&pids.latest, 7, 0);
	check_stable(&pids, "kill 4321 out4321.txt 4322 43210 7", "kill * out*.txt 4322 43210 7");
	map_deinit(&pids.latest);
}

static void clones_of_a_function_have_its_name(void **state)
{
	static const char *const names[] = {
		"parse",      "parse.isra.0",	     "parse.part.3.constprop.1",
		"parse.cold", "parse [clone .cold]", "parse::h0123456789abcdef"
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_true(text_equals(name_without_clone_suffix(bytes_of(names[i])), "parse"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(temporary_names_are_taken_out),
		cmocka_unit_test(random_names_are_told_in_pairs),
		cmocka_unit_test(what_mktemp_makes_is_nearly_always_told),
		cmocka_unit_test(only_a_live_process_makes_a_number_a_pid),
		cmocka_unit_test(clones_of_a_function_have_its_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
