#include "analysis/label/tools.h"

#include "analysis/label/arguments.h"
#include "base/bytes.h"
#include "base/patterns.h"

/* clang-format off */
#define NOTHING { PICK_NOTHING }
#define OPERAND(form) { PICK_##form }
#define VALUE_OF(options, form) { PICK_##form, options }
#define OPTION(options, form) { PICK_##form, options, .shows_option = true }
#define SWITCH(options) { PICK_SWITCH, options }
#define FILE_WITH(list) { PICK_FILE, .extensions = (list) }
/* clang-format on */

#define SHELLS "sh bash dash zsh ksh ash"
#define PYTHONS "python pypy"
#define RUSTC "rustc clippy-driver rustdoc"
#define NPM "npm pnpm yarn bun"
#define NPM_OPTIONS                                                                  \
	.valued = "-w --workspace --prefix -C --cwd --dir -F --filter -p --package", \
	.switches = "-s --silent -y --yes -r --recursive --if-present --workspaces --offline"
#define NAMESPACES "--fork --user --mount --net --pid --map-root-user --mount-proc --*-groups"
#define SOURCES                                                                                    \
	"c cc cpp cxx c++ C m mm s S i ii f f90 F F90 cu cppm ixx asm rs java kt scala swift zig " \
	"hs ml vala pyx proto"
#define COMPILER_OPTIONS \
	"-o -I -D -MT -MQ -MF -dumpbase -dumpbase-ext -include -main-file-name -dependency-file"

/* The first row that fits is used, so a tool's special cases come before its usual one. */
static const struct tool tools[] = {
	/* C and its kin. */
	{ "cc1 cc gcc g++ c++ clang clang++ cc1plus cc1obj gfortran flang f nvcc tcc icx icpx "
	  "emcc em++ mpicc mpicxx javac kotlinc scalac swiftc ghc ocamlopt valac cython protoc",
	  ROLE_COMPILER, .valued = COMPILER_OPTIONS, .has_prefix = true,
	  .work = { FILE_WITH(SOURCES), VALUE_OF("-o", FILE) } },
	{ "as ld ld.bfd ld.gold ld.lld lld mold collect lto lto-wrapper nasm yasm", ROLE_COMPILER,
	  .valued = "-plugin -m -dynamic-linker", .has_prefix = true,
	  .work = { VALUE_OF("-o", FILE) } },
	{ "ar ranlib", .valued = "--plugin", .has_prefix = true,
	  .work = { FILE_WITH("a lib rlib") } },
	{ "strip objcopy objdump nm readelf", .valued = "--plugin -o -j -R", .has_prefix = true,
	  .work = { OPERAND(FILE) } },
	{ "clang-tidy clang-format cppcheck", .valued = "-p", .work = { FILE_WITH(SOURCES) } },
	{ "ccache sccache distcc icecc buildcache", ROLE_LAUNCHER,
	  .valued = "-d -o -k -F -M -X --dir --set-config --get-config" },
	{ "libtool", ROLE_LAUNCHER, .valued = "--mode --tag",
	  .switches = "--silent --quiet --verbose --debug --preserve-dup-deps" },
	{ "depcomp", ROLE_LAUNCHER },

	/* Build tools. */
	{ "make gmake bmake", .valued = "-f -E -I -o -W --file", .works_on_folder = true,
	  .work = { OPTION("-C --directory", FILE), OPERAND(CMAKE_TARGET), OPERAND(NAME) } },
	{ "ninja samu", .valued = "-f -d -w", .works_on_folder = true,
	  .work = { OPTION("-t", NAME), OPTION("-C", FILE), OPERAND(NAME) } },
	{ "cmake", ROLE_WRAPPER, .when = "-E", .verb = "env time", .valued = "--modify" },
	{ "cmake", ROLE_WRAPPER, .when = "-E", .verb = "chdir", .skipped = 1 },
	{ "cmake", .when = "cmake_link_script cmake_depends cmake_autogen",
	  .work = { OPTION("-E", NAME) }, .detail = OPERAND(CMAKE_TARGET) },
	{ "cmake", .valued = "-G -D -U -T -A -C",
	  .work = { SWITCH("--check-build-system --regenerate-during-build"), OPTION("-E", NAME),
		    OPTION("--build --install --preset -S -B -P", FILE), OPERAND(FILE) },
	  .detail = VALUE_OF("--target", NAME) },
	{ "ctest", .works_on_folder = true,
	  .work = { OPTION("-R -L --preset --test-dir", NAME), NOTHING } },
	{ "meson", ROLE_LAUNCHER, .when = "--internal", .verb = "exe", .switches = "--internal",
	  .valued = "--capture --feed --unpickle" },
	{ "meson", .valued = "-C", .work = { VALUE_OF("--internal", NAME), OPERAND(WORD) } },
	{ "autom4te m4", .work = { FILE_WITH("ac"), NOTHING } },

	/* Rust. Cargo names each build script alike, in a folder that has its package's name. */
	{ RUSTC, .when = "___", .work = { NOTHING }, .note = "(target info)" },
	{ RUSTC, ROLE_COMPILER, .when = "build_script_*", .work = { VALUE_OF("--out-dir", NAME) },
	  .note = "(build script)", .names_step = true },
	{ RUSTC, ROLE_COMPILER, .when = "--test", .note = "(test)", .names_step = true,
	  .work = { VALUE_OF("--crate-name", NAME), FILE_WITH("rs") } },
	{ RUSTC, ROLE_COMPILER, .valued = "-o", .names_step = true,
	  .work = { VALUE_OF("--crate-name", NAME), FILE_WITH("rs") } },
	{ "build-script-* build_script_*", .alias = "build.rs", .work = { OPERAND(OWN_FOLDER) },
	  .names_step = true },
	{ "cargo", .valued = "-Z -C --config --color", .switches = "-q -v --locked --offline",
	  .work = { OPERAND(WORD) }, .detail = VALUE_OF("-p --package", NAME),
	  .works_on_folder = true },
	{ "rustup", ROLE_WRAPPER, .verb = "run", .switches = "--install", .skipped = 1 },

	/* Go. Its tools write files of fixed names in numbered folders. */
	{ "go", .verb = "build test vet run install generate", .work = { OPERAND(PACKAGE) },
	  .valued = "-o -C -p -run -bench -tags -ldflags -gcflags -coverprofile -exec",
	  .switches = "-a -v -x -race -short -json -cover -trimpath", .works_on_folder = true },
	{ "compile", .when = "*/_testmain.go", .work = { NOTHING }, .note = "(test main)" },
	{ "compile", .when = "main command-line-arguments", .work = { FILE_WITH("go") },
	  .names_step = true },
	{ "compile asm", .when = "-trimpath", .work = { VALUE_OF("-p", PACKAGE) },
	  .names_step = true },
	{ "cgo", .work = { VALUE_OF("-importpath -dynpackage", PACKAGE) }, .names_step = true },
	{ "link", .when = "*/exe/a.out", .work = { NOTHING } },
	{ "link", .when = "-importcfg", .work = { VALUE_OF("-o", NAME) }, .names_step = true },
	{ "vet", .when = "*/vet.cfg", .work = { NOTHING }, .works_on_folder = true },
	{ "*.test", .work = { NOTHING }, .works_on_folder = true },

	/* The JVM. */
	{ "java", ROLE_INTERPRETER, .switches = "--enable-preview", .module = "--module",
	  .valued = "-cp -classpath --class-path -p --module-path --add-opens --add-exports "
		    "--add-modules" },
	{ "mvn mvnw org.codehaus.plexus.classworlds.launcher.Launcher "
	  "org.apache.maven.wrapper.MavenWrapperMain",
	  .alias = "mvn", .work = { OPERAND(GOALS) }, .works_on_folder = true,
	  .valued = "-f --file -pl --projects -P -T --threads -s -gs -t -rf -l -b -D -ep -emp",
	  .switches = "-o -q -B -U -X -e -V -N -am -amd -ntp -fae --offline --quiet --batch-mode" },
	{ "surefirebooter*.jar org.apache.maven.surefire.booter.ForkedBooter", .alias = "surefire",
	  .work = { NOTHING }, .works_on_folder = true, .names_step = true },
	{ "gradle gradlew gradle-wrapper.jar gradle-*-main-*.jar org.gradle.launcher.GradleMain "
	  "org.gradle.wrapper.GradleWrapperMain",
	  .alias = "gradle", .valued = "-p -x -b -c -g -I -D -P --tests",
	  .switches = "-q -i --offline --daemon --parallel", .work = { OPERAND(GOALS) } },
	{ "*.GradleDaemon", .alias = "gradle daemon", .work = { NOTHING } },
	{ "*.GradleWorkerMain", .alias = "gradle worker", .work = { NOTHING },
	  .works_on_folder = true },

	/* JavaScript. */
	{ "node nodejs", .when = "--test", .work = { SWITCH("--test") },
	  .detail = FILE_WITH("js mjs cjs ts"), .valued = "-r --require --import --loader" },
	{ "node nodejs", ROLE_INTERPRETER, .code = "-e -p -pe --eval --print",
	  .valued = "-r -C --require --import --loader" },
	{ "npx pnpx bunx", ROLE_LAUNCHER, NPM_OPTIONS, .code = "-c --call" },
	{ NPM, ROLE_LAUNCHER, .verb = "exec dlx x", NPM_OPTIONS, .code = "-c --call" },
	{ NPM, .verb = "run run-script workspace", NPM_OPTIONS, .work = { OPERAND(WORD) },
	  .detail = VALUE_OF("-w --workspace -F --filter", NAME), .works_on_folder = true,
	  .names_step = true },
	{ NPM, NPM_OPTIONS, .work = { OPERAND(WORD) }, .works_on_folder = true, .names_step = true,
	  .detail = VALUE_OF("--workspace -F --filter", NAME) },
	{ "npm-cli.js", ROLE_STAND_IN, .alias = "npm" },
	{ "npx-cli.js", ROLE_STAND_IN, .alias = "npx" },
	{ "yarn.js yarn-*.cjs", ROLE_STAND_IN, .alias = "yarn" },
	{ "pnpm.cjs", ROLE_STAND_IN, .alias = "pnpm" },
	{ "jest.js", ROLE_STAND_IN, .alias = "jest" },
	{ "processChild.js", .alias = "jest worker", .work = { NOTHING } },
	{ "tsc", .work = { OPTION("-p --project -b --build", FILE) }, .works_on_folder = true },
	{ "jest vitest mocha eslint prettier webpack rollup esbuild vite", .valued = "-c -t -w -o",
	  .works_on_folder = true },

	/* Python. xdist numbers its workers as it starts them. */
	{ PYTHONS, .when = "import?sys;exec(eval(sys.stdin.readline()))", .work = { NOTHING },
	  .note = "xdist worker", .counter = "gw" },
	{ PYTHONS, .when = "--multiprocessing-fork", .work = { NOTHING },
	  .note = "multiprocessing worker" },
	{ PYTHONS, ROLE_INTERPRETER, .valued = "-W -X", .code = "-c", .module = "-m" },
	{ "pytest py.test", .valued = "-n -k -m -p -c -o -r -W --cov --ignore --deselect --rootdir",
	  .work = { OPERAND(FILE) } },
	{ "uv poetry pipenv pdm hatch", ROLE_LAUNCHER, .verb = "run",
	  .valued = "-p -w --python --with --project --group --extra --env-file",
	  .switches = "--frozen --locked" },
	{ "uvx", ROLE_LAUNCHER, .valued = "-p -w --python --with --from" },
	{ "conda mamba micromamba", ROLE_LAUNCHER, .verb = "run", .switches = "--live-stream",
	  .valued = "-n -p -r -e --name --prefix --cwd" },
	{ "ansible ansible-*", .valued = "-i -e -f -l -t -u -c -m -a --extra-vars --args" },

	/* Other interpreters. */
	{ SHELLS, ROLE_SHELL, .valued = "-o -O", .code = "-c" },
	{ "perl", ROLE_INTERPRETER, .valued = "-I -M -m", .code = "-e -E" },
	{ "ruby", ROLE_INTERPRETER, .valued = "-I -r -C -E", .code = "-e" },
	{ "lua tclsh Rscript dotnet", ROLE_INTERPRETER, .code = "-e -E" },
	{ "php", ROLE_INTERPRETER, .valued = "-d", .code = "-r" },
	{ "bundle", ROLE_LAUNCHER, .verb = "exec" },

	/* Wrappers. */
	{ "env", ROLE_WRAPPER, .valued = "-u -C -a --unset --chdir --argv0",
	  .code = "-S --split-string", .switches = "--ignore-environment --*-signal" },
	{ "timeout", ROLE_WRAPPER, .valued = "-s -k --signal --kill-after", .skipped = 1,
	  .switches = "--foreground --preserve-status --verbose" },
	{ "nice ionice", ROLE_WRAPPER, .valued = "-n -c -p" },
	{ "nohup setsid eatmydata busybox dumb-init cross-env firejail", ROLE_WRAPPER,
	  .switches = "--wait --fork --quiet --private" },
	{ "fakeroot", ROLE_WRAPPER, .valued = "-i -s -l" },
	{ "tini", ROLE_WRAPPER, .valued = "-p" },
	{ "stdbuf", ROLE_WRAPPER, .valued = "-i -o -e" },
	{ "time", ROLE_WRAPPER, .valued = "-f -o", .switches = "--verbose" },
	{ "taskset chroot gosu", ROLE_WRAPPER, .skipped = 1, .valued = "--userspec --groups",
	  .switches = "--cpu-list" },
	{ "chrt", ROLE_WRAPPER, .switches = "--fifo --rr --batch --idle --other" },
	{ "setarch", ROLE_WRAPPER, .verb = "x86_64 aarch64 i386 i686 linux32 linux64" },
	{ "setarch", ROLE_WRAPPER, .switches = "--addr-no-randomize" },
	{ "numactl", ROLE_WRAPPER, .valued = "-i -m -p -C -N", .switches = "--localalloc" },
	{ "unshare", ROLE_WRAPPER, .valued = "-R -w", .switches = NAMESPACES },
	{ "nsenter setpriv prlimit", ROLE_WRAPPER, .valued = "--reuid --regid --groups",
	  .switches = NAMESPACES },
	{ "bwrap", ROLE_WRAPPER,
	  .valued =
		  "--proc --dev --tmpfs --mqueue --dir --chdir --uid --gid --hostname --unsetenv "
		  "--remount-ro --perms --size --seccomp --cap-add --cap-drop --argv0 --args "
		  "--lock-file --exec-label --file-label --overlay-src --tmp-overlay --ro-overlay",
	  .paired = "--bind --bind-try --ro-bind --ro-bind-try --dev-bind --dev-bind-try --symlink "
		    "--setenv --file --bind-data --ro-bind-data --chmod --bind-fd --ro-bind-fd",
	  .switches = "--unshare-* --share-net --die-with-parent --new-session --clearenv "
		      "--as-pid-1 --*-userns*" },
	{ "systemd-run", ROLE_LAUNCHER, .valued = "-p -u -E -H -M --property --unit --setenv",
	  .switches = "--scope --user --wait --pipe --pty --quiet --collect --same-dir" },
	{ "su runuser", .when = "-c --command", .work = { SWITCH("-c --command") } },
	{ "sudo doas runuser", ROLE_LAUNCHER, .switches = "--preserve-env --non-interactive",
	  .valued = "-a -c -u -g -p -h -r -t -C -D -R -T -U --user --group --prompt" },
	{ "xargs", ROLE_LAUNCHER, .switches = "--null --verbose",
	  .valued = "-a -d -E -I -L -n -P -s --max-procs --max-args --delimiter" },
	{ "flock", ROLE_LAUNCHER, .valued = "-w -E --timeout --wait", .code = "-c --command",
	  .switches = "--shared --exclusive --close", .skipped = 1 },
	{ "strace ltrace", ROLE_LAUNCHER, .valued = "-o -b -e -p -s -u -E -P -S -U -X" },
	{ "valgrind", ROLE_LAUNCHER, .switches = "--quiet --verbose" },
	{ "xvfb-run", ROLE_LAUNCHER, .valued = "-s -n -e -f -w -p",
	  .switches = "--auto-servernum" },

	/* Everyday programs. */
	{ "git", .valued = "-C -c --git-dir --work-tree", .work = { OPERAND(WORD) } },
	{ "hg svn go rustup pip uv poetry conda gem bundle rake composer sbt bazel buck just tox "
	  "apt apt-get dnf yum apk brew nix docker podman kubectl helm terraform tofu pulumi vault "
	  "aws gcloud az gh systemctl longpole",
	  .work = { OPERAND(WORD) } },
	{ "ssh sftp scp", .work = { OPERAND(HOST) },
	  .valued = "-o -i -p -P -l -F -S -b -c -e -m -w -B -D -E -I -J -L -O -Q -R -W" },
	{ "curl wget", .work = { VALUE_OF("-o --output --output-document -T", FILE) } },
	{ "grep egrep", .skipped = 1, .valued = "-A -B -C -m", .work = { OPTION("-f", FILE) } },
	{ "awk gawk mawk", .skipped = 1, .valued = "-F", .work = { OPTION("-f", FILE) } },
	{ "sed jq", .skipped = 1, .paired = "--arg --argjson", .work = { OPTION("-f", FILE) } },
	{ "expr basename dirname", .work = { NOTHING } },
	{ "sleep seq exit", .work = { OPERAND(AMOUNT) } },
	{ "install mkdir", .valued = "-m -o -g", .work = { OPERAND(FILE) } },
	{ "sort cut uniq", .valued = "-k -t -o -S -T -d -f -c", .work = { OPERAND(FILE) } },
	{ "touch", .valued = "-d -r", .work = { OPERAND(FILE) } },
	{ "stat", .valued = "-c", .work = { OPERAND(FILE) } },
	{ "ls diff", .valued = "-I", .work = { OPERAND(FILE) } },
	{ "find", .valued = "-name -iname -path -regex -type -user", .work = { OPERAND(FILE) } },
	{ "tar", .valued = "-C",
	  .work = { FILE_WITH("tar tgz gz xz zst bz2"), VALUE_OF("-f", FILE) } },
	{ "cat cp mv rm ln cd rmdir du wc head tail cmp gzip gunzip "
	  "zcat pigz xz zstd bzip2 md5sum sha1sum sha256sum sha512sum",
	  .work = { OPERAND(FILE) } },
};

const struct tool tool_unknown = { "" };

static struct bytes without_version(struct bytes name)
{
	while (name.size && strchr("0123456789.-", name.data[name.size - 1]))
		name.size--;
	return name;
}

static bool is_called(const struct tool *tool, struct bytes name)
{
	struct bytes stem = without_version(name);
	const char *dash =
		tool->has_prefix && stem.size ? memrchr(stem.data, '-', stem.size) : NULL;

	return patterns_match(tool->names, name) ||
	       (stem.size < name.size && patterns_match(tool->names, stem)) ||
	       (dash &&
		patterns_match(tool->names, text_after(stem, (size_t)(dash + 1 - stem.data))));
}

static bool fits(const struct tool *tool, struct bytes list)
{
	struct arguments arguments = { tool, list };
	struct bytes word;

	if (tool->verb &&
	    !(arguments_take_operand(&arguments, &word) && text_is_one_of(word, tool->verb)))
		return false;
	while (tool->when && text_take_item(&list, &word))
		if (patterns_match(tool->when, word))
			return true;
	return !tool->when;
}

const struct tool *tool_find(struct map *memo, struct bytes name, struct bytes arguments)
{
	uint64_t key = text_hash(name);
	uint32_t first = map_get(memo, key);

	if (first == NO_ID) {
		for (first = 0; first < ARRAY_SIZE(tools) && !is_called(&tools[first], name);)
			first++;
		map_put(memo, key, first);
	}
	for (size_t i = first; i < ARRAY_SIZE(tools); i++)
		if (is_called(&tools[i], name) && fits(&tools[i], arguments))
			return &tools[i];
	return &tool_unknown;
}

bool tool_is_shell(struct bytes name)
{
	return text_is_one_of(without_version(name), SHELLS);
}

static bool goes_by(const struct tool *tool, struct bytes name)
{
	return tool->alias ? text_equals(name, tool->alias) : is_called(tool, name);
}

static bool picks_subcommand(const struct tool *tool)
{
	for (size_t i = 0; i < ARRAY_SIZE(tool->work); i++)
		if (tool->work[i].form == PICK_WORD || tool->work[i].form == PICK_GOALS)
			return true;
	return false;
}

bool tool_takes_subcommand(struct bytes name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tools); i++)
		if (picks_subcommand(&tools[i]) && goes_by(&tools[i], name))
			return true;
	return false;
}

bool tool_names_step(struct bytes name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tools); i++)
		if (tools[i].names_step && goes_by(&tools[i], name))
			return true;
	return false;
}
