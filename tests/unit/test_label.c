#include "support.h"

#include "analysis/label.h"
#include "privacy/mask.h"

#define FLAGS " -std=c89 -pedantic -Wall -Wextra -Werror -Wstrict-prototypes -Wwrite-strings"

static void labels_name_the_work(void **state)
{
	static const char *const cases[][3] = {
		{ "/usr/lib/gcc/cc1|-quiet|-I|inc|-MT|a.o|src/parser.c|-dumpbase|x.c",
		  "cc1 parser.c", "cc1" },
		{ "x86_64-linux-gnu-gcc-12|-o|app|a.o", "x86_64-linux-gnu-gcc-12 app",
		  "x86_64-linux-gnu-gcc-12" },
		{ "as|--64|-o|obj/a.o|/tmp/ccX.s", "as a.o", "as" },
		{ "rustc|--crate-name|serde|src/lib.rs", "rustc serde", "rustc" },
		{ "make|-j|8|-f|x.mk|all", "make all", "make" },
		{ "make|-f|CMakeFiles/a.dir/build.make|CMakeFiles/a.dir/build", "make a", "make" },
		{ "make|-s|-C|lib/src|all", "make -C src", "make" },
		{ "python3|a.py", "python3 a.py", "python3 a.py" },
		{ "/usr/bin/python3.11|-u|-W|ignore|dir/b.py|data", "python3.11 b.py data",
		  "python3.11 b.py" },
		{ "python3|-m|pytest|-q", "python3 -m pytest", "python3 -m pytest" },
		{ "python3|/usr/bin/ansible-playbook|-i|hosts|site.yml",
		  "ansible-playbook site.yml", "ansible-playbook" },
		{ "/bin/sh|-ec|a\n  b", "sh -ec a b", "sh" },
		{ "/bin/sh|./configure", "configure", "configure" },
		{ "dotnet|bin/App.dll", "dotnet App.dll", "dotnet App.dll" },
		{ "sed|-n|s/a/b/g|dir/file", "sed s/a/b/g", "sed" },
		{ "mawk|-f|./tmp/subs.awk", "mawk -f subs.awk", "mawk" },
		{ "cmake|-G|Ninja|-S|.|-B|b", "cmake -S .", "cmake" },
		{ "cmake|-G|Ninja|..", "cmake ..", "cmake" },
		{ "cmake|--build|out/b|-j2", "cmake --build b", "cmake" },
		{ "cmake|--build", "cmake --build", "cmake" },
		{ "ld|-o|cmTC_1c70d|src.c.o", "ld cmTC_*", "ld" },
		{ "ld|-plugin|/lib/liblto_plugin.so|-m|elf_x86_64|a.o", "ld a.o", "ld" },
		{ "ar|qc|lib/libz.a|a.o", "ar qc libz.a", "ar" },
		{ "ar|-rc|libz.a|a.o", "ar libz.a", "ar" },
		{ "bash|../libtool|--tag=CC|--mode=link|gcc|-o|a", "libtool link", "libtool" },
		{ "node|/usr/bin/npm|run|-s|build", "npm run build", "npm" },
		{ "node|/usr/bin/npm|install|left-pad", "npm install", "npm" },
		{ "node|node_modules/.bin/tsc|-p|.", "tsc -p .", "tsc" },
		{ "node|--test|test/", "node test", "node test" },
		{ "node|-r|dotenv/config|app.js", "node app.js", "node app.js" },
		{ "sh|-c|ccache /usr/bin/cc" FLAGS " -MT a.o -o a.o -c /src/a.c", "sh -c cc … a.c",
		  "sh" },
		{ "sh|-c|: && /usr/bin/c++" FLAGS " a.o -o bin/app && cat b.c", "sh -c c++ … app",
		  "sh" },
		{ "sh|-c|cc" FLAGS " -c a.c; cat b.c", "sh -c cc … a.c", "sh" },
		{ "sh|-c|echo cc" FLAGS " a.c",
		  "sh -c echo cc -std=c89 -pedantic -Wall -Wextra -Werror -Wstrict-prototypes "
		  "-Wwrite-str",
		  "sh" },
		{ "sh|-c|/bin/sh -c '/usr/bin/python3 "
		  "~u/.ansible/tmp/ansible-tmp-1700000000.25-21480-14627/"
		  "AnsiballZ_file.py && sleep 0'",
		  "sh -c sh -c 'python3 AnsiballZ_file.py && sleep 0'", "sh" },
		{ "sh|-c", "sh -c", "sh" },
		{ "sleep|3", "sleep 3", "sleep" },
		{ "cat", "cat", "cat" },
		{ "sh", "sh", "sh" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(buffer_deinit) struct buffer storage = { 0 };
		AUTO(buffer_deinit) struct buffer label = { 0 };
		size_t command_size = label_append(&label, list_from(&storage, cases[i][0]));

		assert_string_equal(buffer_string(&label), cases[i][1]);
		label.size = command_size;
		assert_string_equal(buffer_string(&label), cases[i][2]);
	}
}

/* Each secret stands where a label takes its words from. */
static void the_label_of_a_masked_argv_has_no_secret(void **state)
{
	static const char *const cases[][2] = {
		{ "sed|-i|s/x/password=hunter2/|a.conf", "sed s/x/password=***" },
		{ "grep|https://me:hunter2@host/a|log", "grep https://me:***@host/a" },
		{ "npm|run|--token|hunter2|deploy", "npm run ***" },
		{ "cmake|-E|--token|hunter2", "cmake -E ***" },
		{ "sh|-c|cc" FLAGS " -o API_KEY=hunter2", "sh -c cc … API_KEY=***" },
		{ "sh|-c|/opt/a/bin/push --password /x/hunter2" FLAGS,
		  "sh -c push --password *** -std=c89 -pedantic -Wall -Wextra -Werror "
		  "-Wstrict-prototypes" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(buffer_deinit) struct buffer storage = { 0 };
		AUTO(buffer_deinit) struct buffer masked = { 0 };
		AUTO(buffer_deinit) struct buffer label = { 0 };

		AUTO(masker_destroy_at) struct masker *masker = masker_create();

		mask_argv(masker, &masked, list_from(&storage, cases[i][0]));
		label_append(&label, buffer_bytes(&masked));
		assert_string_equal(buffer_string(&label), cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(labels_name_the_work),
		cmocka_unit_test(the_label_of_a_masked_argv_has_no_secret),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
