#include "support/support.h"

#include "analysis/process/label.h"

#define FLAGS " -std=c89 -pedantic -Wall -Wextra -Werror -Wstrict-prototypes -Wwrite-strings"

/* An argv, its label, and its command. */
static const char *const usual[][3] = {
	{ "/usr/lib/gcc/cc1|-quiet|-I|inc|-MT|a.o|src/parser.c|-dumpbase|x.c", "cc1 parser.c",
	  "cc1" },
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
	{ "python3|/usr/bin/ansible-playbook|-i|hosts|site.yml", "ansible-playbook site.yml",
	  "ansible-playbook" },
	{ "/bin/sh|-ec|a\n  b", "sh -ec a; b", "sh" },
	{ "/bin/sh|./configure", "configure", "configure" },
	{ "dotnet|bin/App.dll", "dotnet App.dll", "dotnet App.dll" },
	{ "sed|-n|s/a/b/g|dir/file", "sed", "sed" },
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
	{ "sh|-c|ccache /usr/bin/cc" FLAGS " -MT a.o -o a.o -c /src/a.c", "sh -c cc … a.c", "sh" },
	{ "sh|-c|: && /usr/bin/c++" FLAGS " a.o -o bin/app && cat b.c", "sh -c c++ … app", "sh" },
	{ "sh|-c|cat a.c <&3", "sh -c cat a.c", "sh" },
	{ "sh|-c|cc" FLAGS " -c a.c; cat b.c", "sh -c cc … a.c", "sh" },
	{ "sh|-c|cc '-DN=(1)'" FLAGS " -c a.c", "sh -c cc … a.c", "sh" },
	{ "node|--expose-gc|node_modules/.bin/jest", "jest", "jest" },
	{ "sh|-c|echo cc" FLAGS " a.c", "sh -c echo cc", "sh" },
	{ "sh|-c|/bin/sh -c '/usr/bin/python3 "
	  "~u/.ansible/tmp/ansible-tmp-1700000000.25-21480-14627/"
	  "AnsiballZ_file.py && sleep 0'",
	  "sh -c sh -c python3 AnsiballZ_file.py && sleep 0", "sh" },
	{ "sh|-c", "sh -c", "sh" },
	{ "sleep|3", "sleep 3", "sleep" },
	{ "make|core", "make core", "make" },
	{ "git|-C|a|clone|https://host/a.git", "git clone", "git" },
	{ "git|rev-parse|HEAD", "git rev-parse", "git" },
	{ "ssh|-o|A=b|-tt|ann@web1|uptime", "ssh ann@web1", "ssh" },
	{ "pgbench|-T|3", "pgbench", "pgbench" },
	{ "nginx: worker process", "nginx: worker process", "nginx: worker process" },
	{ "/opt/My App/bin/tool|list-units", "tool list-units", "tool" },
	{ "cat", "cat", "cat" },
	{ "sh", "sh", "sh" },
};

static void labels_name_the_work(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
		AUTO(buffer_deinit) struct buffer storage = { 0 };
		AUTO(buffer_deinit) struct buffer label = { 0 };
		size_t command_size = label_append(&label, list_from(&storage, usual[i][0]));

		assert_string_equal(buffer_string(&label), usual[i][1]);
		label.size = command_size;
		assert_string_equal(buffer_string(&label), usual[i][2]);
	}
}

/* As in an old recording, nothing here was masked. */
static void no_label_is_made_from_an_arbitrary_argument(void **state)
{
	static const char *const cases[][3] = {
		{ "deploy|swordfish", "deploy", "deploy …" },
		{ "./deploy|-j8|hunter2|web.yml", "deploy web.yml", "./deploy -j8 … web.yml" },
		{ "deploy|48151623", "deploy", "deploy …" },
		{ "deploy|--to=hunter2|--jobs=4|start", "deploy start",
		  "deploy --to=… --jobs=4 start" },
		{ "deploy|/aGVsbG8gd29ybGQ/c2VjcmV0MQ", "deploy", "deploy …" },
		{ "mysql|-phunter2", "mysql", "mysql …" },
		{ "sqlplus|ann/tiger", "sqlplus", "sqlplus …" },
		{ "sed|-i|s/x/swordfish/|a.conf", "sed a.conf", "sed -i … a.conf" },
		{ "curl|https://me:hunter2@host/a.tgz", "curl", "curl …" },
		{ "npm|run|--token|hunter2|deploy", "npm run deploy", "npm run --token … deploy" },
		{ "docker|-x|swordfish|pull", "docker pull", "docker -x … pull" },
		{ "make|PASSWORD=swordfish|site", "make site", "make … site" },
		{ "python3|-c|login('swordfish')", "python3 -c", "python3 -c …" },
		{ "python3|-|swordfish", "python3", "python3 - …" },
		{ "bash|-s|swordfish", "bash", "bash -s …" },
		{ "app --pin swordfish", "app", "app" },
		{ "/opt/app --pin a/swordfish", "app", "app" },
		{ "sh|-c|A=swordfish app 'x swordfish' >log && echo swordfish", "sh -c app && echo",
		  "sh -c app && echo" },
		{ "sh|-c|cat <<E\nswordfish\nE", "sh -c cat", "sh -c cat" },
		{ "bash|-c|app <(true) swordfish", "bash -c app", "bash -c app" },
		{ "bash|-c|app; a=(swordfish b)", "bash -c app", "bash -c app" },
		{ "bash|-c|app && [[ a && swordfish ]]", "bash -c app", "bash -c app" },
		{ "sh|-c|app # was; swordfish", "sh -c app", "sh -c app" },
		{ "sh|-c|app; case a in b) ;; swordfish) ;; esac", "sh -c app", "sh -c app" },
		{ "node|--title|swordfish|a.js", "node a.js", "node --title … a.js" },
		{ "tar|--owner|swordfish|-cf|a.tar", "tar a.tar", "tar --owner … -cf a.tar" },
		{ "make|--eval|swordfish|all", "make all", "make --eval … all" },
		{ "make|--no-print-directory|site", "make site", "make --no-print-directory site" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(buffer_deinit) struct buffer storage = { 0 };
		AUTO(buffer_deinit) struct buffer label = { 0 };
		AUTO(buffer_deinit) struct buffer line = { 0 };

		label_append(&label, list_from(&storage, cases[i][0]));
		assert_string_equal(buffer_string(&label), cases[i][1]);
		label_append_command_line(&line, buffer_bytes(&storage));
		assert_string_equal(buffer_string(&line), cases[i][2]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(labels_name_the_work),
		cmocka_unit_test(no_label_is_made_from_an_arbitrary_argument),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
