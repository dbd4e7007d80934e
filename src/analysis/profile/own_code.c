#include "analysis/profile/own_code.h"

#include <inttypes.h>

#include "analysis/profile/patterns.h"
#include "base/text.h"

#define LONGEST_NAME 64
#define PROBE_FILES "*longpole*.so"

/* Where systems and package managers put code. */
static const char installed_paths[] =
	"/usr/bin/* /usr/sbin/* /usr/lib* /usr/share/* /bin/* /sbin/* /lib* /nix/store/* /snap/* "
	"*/site-packages/* */dist-packages/* */lib/python3* */lib64/python3* *venv/bin/* "
	"*/node_modules/* */.rustup/* */pkg/tool/* */lib/jvm/* *jdk*/lib/* *jdk*/bin/* <frozen* "
	"[*]";

/* Runtimes, wherever they are installed. */
static const char runtime_files[] =
	"libc.so* libc-*.so libm.so* libpthread* ld-*.so* libstdc++* libc++* libgcc_s* libgomp* "
	"lib?san.so* libubsan.so* libpython* python python3* libjvm.so java libnode* node perl "
	"ruby "
	"libruby* " PROBE_FILES;

/* Standard libraries that are compiled into the user's binary. */
static const char library_functions[] =
	"_* *@plt std::* *?std::* operator?new* operator?delete* core::* alloc::* hashbrown::* "
	"<core::* <alloc::* <std::* "
	/* The waits of a static libc. */
	"sleep usleep nanosleep clock_nanosleep poll select epoll_wait pthread_* "
	/* Go's. */
	"runtime.* runtime/* internal/* vendor/* syscall.* sync.* sync/* os.* os/* io.* io/* "
	"bufio.* bytes.* strings.* strconv.* fmt.* sort.* slices.* maps.* math.* math/* time.* "
	"reflect.* regexp.* regexp/* encoding/* compress/* archive/* crypto/* hash/* unicode.* "
	"unicode/* net.* net/* log.* log/* testing.* context.* database/* text/* html/* path/* "
	"golang.org/* type:* gcWriteBarrier* aeshashbody memeqbody cmpbody indexbytebody";

/* The maps that V8 and HotSpot write name their stubs and libraries too. */
static const char library_jit_functions[] =
	"Builtin:* BytecodeHandler:* Stub:* RegExp* *?node:* */node_modules/* Interpreter *Stub* "
	"*_stub* *?java.*(* *?javax.*(* *?jdk.*(* *?sun.*(* Ljava/* Ljdk/* Lsun/*";

/* A class does not say which jar it came from, so the usual libraries go by their packages. */
static const char library_java_functions[] =
	"java.* javax.* jakarta.* jdk.* sun.* com.sun.* kotlin.* kotlinx.* scala.* clojure.* "
	"groovy.* "
	"org.apache.* org.codehaus.* org.eclipse.* org.gradle.* org.junit.* junit.* org.testng.* "
	"org.mockito.* net.bytebuddy.* org.springframework.* org.hibernate.* org.slf4j.* "
	"ch.qos.logback.* org.bouncycastle.* org.mindrot.* org.yaml.* io.netty.* com.fasterxml.* "
	"com.google.common.* com.google.gson.* com.google.inject.* com.google.protobuf.*";

/* These name their functions by internal aliases. */
static const char libc_files[] = "libc.so* libc-*.so libm.so* libpthread* [vdso]";
static const char libc_variants[] =
	"sse* ssse3* avx* evex* erms fma* generic a64fx simd asimd sve mte mops nocancel chk";

bool function_has_name(const struct strings *strings, const struct function *function)
{
	return function->kind != FRAME_THREAD && !is_known(function->address) &&
	       !text_starts_with(strings_get(strings, function->name), "[");
}

/* libc has a variant of some functions for each kind of CPU, as in `memmove_avx_unaligned`. */
static struct bytes without_variant(struct bytes name)
{
	for (size_t i = 1; i < name.size; i++)
		if (name.data[i] == '_' && patterns_match(libc_variants, text_after(name, i + 1)))
			return (struct bytes){ name.data, i };
	return name;
}

struct bytes function_plain_name(const struct profile *profile, const struct strings *strings,
				 const struct function *function)
{
	static const char *const prefixes[] = { "__GI_",   "__libc_",	"__isoc99_", "__isoc23_",
						"__vdso_", "__kernel_", "__" };
	struct bytes name = strings_get(strings, function->name);

	if (function->kind != FRAME_NATIVE ||
	    !patterns_match(libc_files, text_basename(function_path(profile, strings, function))))
		return name;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(name, prefixes[i]) && name.size > strlen(prefixes[i]))
			name = text_after(name, strlen(prefixes[i]));
	return text_equals(name, "cfree") ? bytes_of("free") : without_variant(name);
}

struct bytes function_path(const struct profile *profile, const struct strings *strings,
			   const struct function *function)
{
	return strings_get(strings, function->module == NO_ID
					    ? function->file
					    : profile->modules.items[function->module].path);
}

struct bytes function_file(const struct profile *profile, const struct strings *strings,
			   const struct function *function)
{
	struct bytes path = function_path(profile, strings, function), file = text_basename(path);

	/* Every package has one, so it goes by its folder. */
	if (!file.size || !text_equals(file, frame_kinds[function->kind].package_file))
		return file;
	struct bytes folder = text_basename((struct bytes){ path.data, path.size - file.size });

	return text_after(path, (size_t)(folder.data - path.data));
}

/* The arguments of a template do not say whose it is. */
static bool is_of_standard_library(struct bytes name)
{
	return patterns_match(library_functions,
			      text_starts_with(name, "<") ? name : text_take_until(&name, '<'));
}

bool function_is_own(const struct profile *profile, const struct strings *strings,
		     const struct function *function, const void *context)
{
	struct bytes name = strings_get(strings, function->name);
	struct bytes path = function_path(profile, strings, function);

	if (function->kind == FRAME_KERNEL || !function_has_name(strings, function))
		return false;
	if (function->kind == FRAME_JIT)
		return !patterns_match(library_jit_functions, name);
	if (function->kind == FRAME_JVM)
		return path.size && !patterns_match(library_java_functions, name);
	if (!path.size || patterns_match(installed_paths, path))
		return false;
	return function->kind != FRAME_NATIVE ||
	       !(patterns_match(runtime_files, text_basename(path)) ||
		 is_of_standard_library(name));
}

stack_id own_code_nearest(const struct profile *profile, const struct strings *strings,
			  stack_id stack)
{
	while (stack != NO_ID &&
	       !function_is_own(profile, strings, profile_function_at(profile, stack), NULL))
		stack = profile->stacks.items[stack].caller;
	return stack;
}

char *stack_describe_line(const struct profile *profile, const struct strings *strings,
			  stack_id stack)
{
	int64_t line = profile->frames.items[profile->stacks.items[stack].frame].line;
	struct bytes file = function_file(profile, strings, profile_function_at(profile, stack));

	/* A wrapper stands for libc's function of the same name. */
	if (!file.size || patterns_match(PROBE_FILES, file))
		return xstrdup("");
	return line > 0 ? xasprintf("%.*s:%" PRId64, BYTES(file), line)
			: xasprintf("%.*s", BYTES(file));
}

/* `std::vector<…>::erase`. A bracket at the start is Rust's, and holds the name of the type. */
static struct bytes elide_templates(struct bytes name, struct buffer *out)
{
	size_t depth = 0;

	if (name.size <= LONGEST_NAME || text_starts_with(name, "<") ||
	    text_contains(name, "operator<") || text_contains(name, "operator>") ||
	    text_contains(name, "->"))
		return name;
	for (size_t i = 0; i < name.size; i++) {
		if (name.data[i] == '<' && !depth++)
			buffer_append_string(out, "<…>");
		else if (!depth)
			buffer_append(out, &name.data[i], 1);
		else if (name.data[i] == '>')
			depth--;
	}
	return bytes_of(buffer_string(out));
}

char *stack_describe_frame(const struct profile *profile, const struct strings *strings,
			   stack_id stack)
{
	const struct function *function = profile_function_at(profile, stack);
	AUTO_FREE char *line = stack_describe_line(profile, strings, stack);
	AUTO(buffer_deinit) struct buffer shorter = { 0 };
	struct bytes name =
		elide_templates(function_plain_name(profile, strings, function), &shorter);
	struct bytes start = text_prefix(name, LONGEST_NAME);

	if (function_has_name(strings, function))
		return xasprintf("`%.*s%s`%s%s%s", BYTES(start), start.size < name.size ? "…" : "",
				 *line ? " (" : "", line, *line ? ")" : "");
	if (*line)
		return xasprintf("`%s`", line);
	return xstrdup(function->kind == FRAME_JIT ? "JIT-compiled code" : "code with no name");
}
