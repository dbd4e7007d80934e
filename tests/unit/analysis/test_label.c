#include "support/support.h"

#include "analysis/label/label.h"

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
	{ "ar|qc|lib/libz.a|a.o", "ar libz.a", "ar" },
	{ "ar|-rc|libz.a|a.o", "ar libz.a", "ar" },
	{ "bash|../libtool|--tag=CC|--mode=link|gcc|-o|a", "libtool gcc a", "libtool" },
	{ "node|/usr/bin/npm|run|-s|build", "npm run build", "npm" },
	{ "node|/usr/bin/npm|install|left-pad", "npm install", "npm" },
	{ "node|node_modules/.bin/tsc|-p|.", "tsc -p .", "tsc" },
	{ "node|--test|test/", "node --test", "node" },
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
	{ "bash|-ce|--|make all", "bash -c make all", "bash" },
	{ "python3|-Bmpytest|tests", "python3 -m pytest tests", "python3 -m pytest" },
	{ "ruby|-I|lib|-rjson|a.rb", "ruby a.rb", "ruby a.rb" },
	{ "cmake|--build|out|--target|app", "cmake --build out app", "cmake" },
	{ "pnpm|--filter|ui|build", "pnpm build ui", "pnpm" },
	{ "tar|czf|a.tgz|lib", "tar a.tgz", "tar" },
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

#define GO "/usr/lib/go/pkg/tool/linux_amd64/"
#define GO_COMPILE GO "compile|-o|/tmp/go-build18/b001/_pkg_.a|-trimpath|/tmp/go-build18/b001=>|-p|"
#define GO_FLAGS "|-lang=go1.19|-complete|-buildid|xRfqgbURMg/xRfqgbURMg|-c=2|-pack|"
#define HASH "-2fcde2d2fae46d38"
#define RUST_FLAGS "|--error-format=json|--emit=dep-info,link|-C|extra-filename=" HASH "|--out-dir|"
#define BOOTER "/w/core/target/surefire/surefirebooter8939664975638008881.jar"

/* As real builds ran them, less some flags. */
static const char *const of_builds[][3] = {
	{ GO_COMPILE "example.com/shop/a/util" GO_FLAGS "/w/a/util/u.go",
	  "compile example.com/shop/a/util", "compile" },
	{ GO_COMPILE "main" GO_FLAGS "./cmd/app/main.go", "compile main.go", "compile" },
	{ GO_COMPILE "main" GO_FLAGS "/tmp/go-build18/b054/_testmain.go", "compile (test main)",
	  "compile" },
	{ GO "asm|-p|runtime|-trimpath|/tmp/go-build18/b008=>|-o|asm.o|./asm.s", "asm runtime",
	  "asm" },
	{ GO "link|-o|/tmp/go-build18/b001/exe/a.out|-importcfg|importcfg.link", "link", "link" },
	{ GO "link|-o|/tmp/go-build18/b054/util.test|-importcfg|importcfg.link", "link util.test",
	  "link" },
	{ GO "vet|-unsafeptr=false|/tmp/go-build18/b006/vet.cfg", "vet", "vet" },
	{ "go|build|-o|app|./cmd/app", "go build ./cmd/app", "go" },
	{ "go|test|-count|1|-run|TestA|./...", "go test ./...", "go" },
	{ "go|mod|tidy", "go mod", "go" },
	{ "rustc|-|--crate-name|___|--print=file-names", "rustc (target info)", "rustc" },
	{ "rustc|--crate-name|build_script_build|dep/build.rs" RUST_FLAGS
	  "/w/target/debug/build/my-dep" HASH,
	  "rustc my-dep (build script)", "rustc" },
	{ "rustc|--crate-name|smoke|tests/smoke.rs|--test" RUST_FLAGS "/w/target/debug/deps",
	  "rustc smoke (test)", "rustc" },
	{ "/w/target/debug/build/my-dep" HASH "/build-script-build", "build.rs my-dep",
	  "build.rs" },
	{ "/w/target/debug/deps/smoke" HASH, "smoke", "smoke" },
	{ "/w/target/debug/deps/smoke-*", "smoke", "smoke" },
	{ "/home/a/.cargo/bin/cargo|+nightly|test|-p|core", "cargo test core", "cargo" },
	{ "java|-classpath|/m/boot/plexus-classworlds-2.x.jar|-Dmaven.home=/m|"
	  "org.codehaus.plexus.classworlds.launcher.Launcher|-o|-T|4|clean|"
	  "org.apache.maven.plugins:maven-compiler-plugin:3.10.1:testCompile",
	  "mvn clean testCompile", "mvn" },
	{ "/bin/sh|/usr/bin/mvn|-q|verify", "mvn verify", "mvn" },
	{ "java|-jar|" BOOTER "|/w/core/target/surefire|jvmRun1", "surefire", "surefire" },
	{ "/bin/sh|-c|cd '/w/core' && '/jdk/bin/java' '-jar' '" BOOTER
	  "' '/w/core/target/surefire'",
	  "sh -c cd core && surefire", "sh" },
	{ "java|-cp|lib/a.jar|com.shop.Main", "java com.shop.Main", "java com.shop.Main" },
	{ "node|/usr/lib/npm/bin/npm-cli.js|run|build|-w|packages/ui", "npm run build ui", "npm" },
	{ "node|/usr/bin/npx|--no-install|tsc|-p|web", "npx tsc -p web", "npx" },
	{ "python3|-m|pytest|-n|2|-q", "python3 -m pytest", "python3 -m pytest" },
	{ "python3|/usr/bin/pytest|-x|tests/test_a.py::test_b", "pytest test_a.py", "pytest" },
	{ "python3|-u|-c|import sys;exec(eval(sys.stdin.readline()))", "python3 xdist worker",
	  "python3" },
	{ "cc1|-quiet|-MD|CMakeFiles/b.dir/util.c.d|-MT|util.c.o|/w/b/util.c", "cc1 util.c",
	  "cc1" },
	{ "as|--64|-o|/tmp/ccBeLif2.o|/tmp/ccRmJEha.s", "as", "as" },
	{ "gcc-ar|csrDT|liba.a|liba.a.p/a_util.c.o", "gcc-ar liba.a", "gcc-ar" },
	{ "gmake|-f|Makefile|cmTC_61326/fast", "gmake cmTC_*", "gmake" },
	{ "gmake|-s|-f|CMakeFiles/a.dir/build.make|CMakeFiles/a.dir/depend", "gmake a", "gmake" },
	{ "cmake|-E|cmake_link_script|CMakeFiles/app.dir/link.txt|--verbose=1",
	  "cmake -E cmake_link_script app", "cmake" },
	{ "cmake|-S/w|-B/w/b|--check-build-system|CMakeFiles/Makefile.cmake|0",
	  "cmake --check-build-system", "cmake" },
	{ "python3|/usr/bin/meson|--internal|symbolextractor|/w/b|libb.so", "meson symbolextractor",
	  "meson" },
	{ "python3|/usr/bin/meson|--internal|exe|--capture|h.h|--|./gen|h.in", "meson exe gen h.in",
	  "meson" },
};

static const char *const of_wrappers[][3] = {
	{ "ccache|/usr/bin/cc|-MD|-MT|a.o|-o|a.o|-c|/w/util.c", "ccache cc util.c", "ccache" },
	{ "sccache|rustc|--crate-name|serde|src/lib.rs", "sccache rustc serde", "sccache" },
	{ "bash|../libtool|--silent|--tag=CC|--mode=compile|gcc|-c|-o|util.lo|util.c",
	  "libtool gcc util.c", "libtool" },
	{ "bwrap|--bind|/|/|prog", "prog", "bwrap" },
	{ "bwrap|--ro-bind|/usr|/usr|--proc|/proc|--unshare-all|make|all", "make all", "bwrap" },
	{ "env|-i|-u|HOME|A=1|timeout|-k|1|5|nice|-n|5|python3|a.py", "python3 a.py", "env" },
	{ "cmake|-E|env|X=1|python3|/w/gen.py", "python3 gen.py", "cmake" },
	{ "rustup|run|nightly|cargo|build", "cargo build", "rustup" },
	{ "taskset|-c|0-3|./bench", "bench", "taskset" },
	{ "sudo|-Eu|ann|apt-get|install|cc", "sudo apt-get install", "sudo" },
	{ "xargs|-P|2", "xargs", "xargs" },
	{ "xargs|-0|-rn|1|-P|2|-I{}|gzip|{}", "xargs gzip", "xargs" },
	{ "flock|-w|5|/tmp/a.lock|make|all", "flock make all", "flock" },
	{ "flock|/tmp/a.lock|-c|make all", "flock make all", "flock" },
	{ "flock|9", "flock", "flock" },
	{ "npx|prettier@3.1|a.js", "npx prettier a.js", "npx" },
	{ "npx|--yes|@scope/app@latest", "npx app", "npx" },
	{ "chrt|-f|10|numactl|-C|0-3|setarch|x86_64|-R|app", "app", "chrt" },
	{ "cmake|-E|chdir|lib|make|all", "make all", "cmake" },
	{ "conda|run|-n|science|pytest", "conda run pytest", "conda" },
	{ "uv|run|--frozen|pytest|tests", "uv run pytest tests", "uv" },
	{ "env|env|env|env|env|env|env|env|env|make", "env", "env" },
};

/* Neither a number nor what may be an option's value says what the work is. */
static const char *const of_unknown_tools[][3] = {
	{ "pgbench|3", "pgbench", "pgbench" },
	{ "pgbench|-c|8|-T|3|-f|load.sql", "pgbench", "pgbench" },
	{ "tool|--mode|fast|-o|out.txt|in.txt", "tool in.txt", "tool" },
	{ "tool|-j8|--level=3|sync", "tool sync", "tool" },
	{ "tool|-v|--|in.txt", "tool in.txt", "tool" },
	{ "tool|/", "tool", "tool" },
	{ "python3|a.py|--port|80", "python3 a.py", "python3 a.py" },
	{ "make|-j|8", "make", "make" },
};

static void check_labels(const char *const (*cases)[3], size_t count)
{
	AUTO(buffer_deinit) struct buffer storage = { 0 };
	AUTO(label_deinit) struct label label = { 0 };

	for (size_t i = 0; i < count; i++) {
		label_make(&label, list_from(&storage, cases[i][0]));
		assert_string_equal(buffer_string(&label.text), cases[i][1]);
		assert_string_equal(buffer_string(&label.command), cases[i][2]);
	}
}

static void labels_name_the_work(void **state)
{
	check_labels(usual, ARRAY_SIZE(usual));
	check_labels(of_builds, ARRAY_SIZE(of_builds));
	check_labels(of_wrappers, ARRAY_SIZE(of_wrappers));
	check_labels(of_unknown_tools, ARRAY_SIZE(of_unknown_tools));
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
		{ "python3|-cpass|swordfish", "python3 -c", "python3 … …" },
		{ "python3|-mapp|swordfish", "python3 -m app", "python3 … …" },
		{ "perl|-wlane|swordfish", "perl -wlane", "perl … …" },
		{ "node|--eval=f()|swordfish", "node --eval", "node --eval=… …" },
		{ "java|--module=m/app.Main|swordfish", "java app.Main", "java --module=… …" },
		{ "bash|-euxvc|app swordfish", "bash -euxvc app", "bash -euxvc app" },
		{ "env|-Sapp|swordfish", "env", "env … …" },
		{ "setarch|-R|app|swordfish", "app", "setarch -R app …" },
		{ "chrt|--idle|app|swordfish", "app", "chrt --idle app …" },
		{ "nsenter|-t|1|-w|app|swordfish", "app", "nsenter -t 1 -w app …" },
		{ "valgrind|-s|app|swordfish", "valgrind app", "valgrind -s app …" },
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
		{ "bwrap|--setenv|A|swordfish|app", "app", "bwrap --setenv … … app" },
		{ "bwrap|--new-option|swordfish|app", "bwrap", "bwrap --new-option … app" },
		{ "env|-S|app -x|swordfish", "env app", "env -S … …" },
		{ "sudo|-Sp|swordfish|app", "sudo app", "sudo -Sp … app" },
		{ "timeout|5|app|swordfish", "app", "timeout 5 app …" },
		{ "xargs|-I|swordfish|app", "xargs app", "xargs -I … app" },
		{ "mvn|-ep|swordfish", "mvn", "mvn -ep …" },
		{ "go|test|-x1y|swordfish", "go test", "go test -x1y …" },
		{ "set-env|swordfish", "set-env", "set-env …" },
		{ "make|--no-print-directory|site", "make site", "make --no-print-directory site" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(buffer_deinit) struct buffer storage = { 0 };
		AUTO(label_deinit) struct label label = { 0 };
		AUTO(buffer_deinit) struct buffer line = { 0 };

		label_make(&label, list_from(&storage, cases[i][0]));
		assert_string_equal(buffer_string(&label.text), cases[i][1]);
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
