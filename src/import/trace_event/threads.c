#include "import/trace_event/threads.h"

#include <errno.h>
#include <sys/wait.h>

#include "base/io/file.h"
#include "base/text.h"
#include "import/trace_event/clang.h"
#include "symbols/demangle.h"

/* Ids from here on stand for the text of one that is no ordinary number. */
#define FIRST_NAMED_ID (UINT32_C(1) << 31)
#define ASYNC_TID UINT32_MAX

#define OUR_CATEGORY "longpole."

static uint32_t id_of(struct trace_threads *threads, struct bytes text, uint32_t fallback)
{
	if (!text.size)
		return fallback;
	int64_t number = text_to_number(text);

	return is_known(number) && number < FIRST_NAMED_ID
		       ? (uint32_t)number
		       : FIRST_NAMED_ID | strings_intern(&threads->strings, text);
}

static int64_t number_in(uint32_t id)
{
	return id < FIRST_NAMED_ID ? id : UNKNOWN;
}

static string_id name_in(uint32_t id)
{
	return id < FIRST_NAMED_ID || id == ASYNC_TID ? NO_ID : id - FIRST_NAMED_ID;
}

static uint32_t process_with(struct trace_threads *threads, uint32_t pid)
{
	if (map_get(&threads->process_by_id, pid) == NO_ID)
		map_put(&threads->process_by_id, pid,
			(uint32_t)vector_push(
				&threads->processes,
				(struct trace_process){ number_in(pid), name_in(pid) }));
	return map_get(&threads->process_by_id, pid);
}

static struct trace_thread *thread_of(struct trace_threads *threads,
				      const struct trace_event *event, bool is_async)
{
	uint32_t pid = id_of(threads, trace_field(event, FIELD_PID), 0);
	uint32_t tid = is_async ? ASYNC_TID : id_of(threads, trace_field(event, FIELD_TID), pid);
	uint64_t ids = (uint64_t)pid << 32 | tid;
	uint32_t index = map_get(&threads->thread_by_ids, ids);

	if (index == NO_ID) {
		struct trace_thread thread = { process_with(threads, pid), number_in(tid),
					       name_in(tid), NO_ID };

		index = (uint32_t)vector_push(&threads->all, thread);
		map_put(&threads->thread_by_ids, ids, index);
	}
	return &threads->all.items[index];
}

static void add_metadata(struct trace_threads *threads, const struct trace_event *event)
{
	struct bytes what = trace_field(event, FIELD_NAME);

	if (!trace_field(event, ARG_NAME).size || !text_is_one_of(what, "thread_name process_name"))
		return;
	struct trace_thread *thread = thread_of(threads, event, false);
	string_id name = strings_intern(&threads->strings, trace_field(event, ARG_NAME));

	if (text_equals(what, "thread_name"))
		thread->name = name;
	else
		threads->processes.items[thread->process].name = name;
}

/* What the producers that we know mean by an event. */
static int flags_of(const struct trace_event *event)
{
	static const struct {
		const char *category;
		int flags;
	} meanings[] = {
		{ "runner", SLICE_TASK },				      /* ansible-trace */
		{ "critical path component", SLICE_SUMMARY | SLICE_ON_PATH }, /* Bazel */
		{ OUR_CATEGORY "path", SLICE_SUMMARY | SLICE_ON_PATH },
		{ OUR_CATEGORY "job", SLICE_SUMMARY },
		{ OUR_CATEGORY "summary", SLICE_SUMMARY },
		{ OUR_CATEGORY "task", SLICE_TASK },
		{ OUR_CATEGORY "async", SLICE_ASYNC },
	};
	struct bytes category = trace_field(event, FIELD_CATEGORY);

	if (!category.size) /* clang's totals */
		return trace_field(event, ARG_AVERAGE).data ? SLICE_SUMMARY : 0;
	if (text_equals(category, "Trace")) /* the time for which PyTorch's profiler was on */
		return text_starts_with(trace_field(event, FIELD_NAME), "PyTorch Profiler")
			       ? SLICE_SUMMARY
			       : 0;
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (*category.data == *meanings[i].category &&
		    text_equals(category, meanings[i].category))
			return meanings[i].flags;
	return 0;
}

static void append_attribute(struct buffer *list, const char *start, struct bytes value)
{
	if (!value.size)
		return;
	buffer_append_string(list, start);
	buffer_append(list, value.data, value.size);
	buffer_append_byte(list, '\0');
}

/* The file that tsc was working on. Its `data` is NULL for any other slice. */
static struct bytes tsc_file_of(const struct trace_event *event)
{
	struct bytes path = trace_field(event, ARG_PATH);

	path = path.size ? path : trace_field(event, ARG_FILE_NAME);
	if (path.size &&
	    text_is_one_of(trace_field(event, FIELD_NAME),
			   "findSourceFile createSourceFile bindSourceFile checkSourceFile "
			   "checkSourceFileNodes checkExpression checkVariableDeclaration "
			   "checkDeferredNode transformNodes"))
		return path;
	return (struct bytes){ 0 };
}

static void append_function(struct buffer *list, struct bytes symbol)
{
	AUTO_FREE char *mangled = xasprintf("%.*s", BYTES(symbol));

	buffer_append_string(list, "function=");
	demangle_append(list, mangled);
	buffer_append_byte(list, '\0');
}

/* Any argument could be a secret, so only those are kept whose producer and purpose we know. */
static string_id label_of(struct trace_threads *threads, const struct trace_event *event,
			  enum slice_role role, bool is_trusted)
{
	struct bytes name = trace_field(event, FIELD_NAME);
	struct bytes category = trace_field(event, FIELD_CATEGORY);
	struct bytes file = tsc_file_of(event);
	struct buffer *list = &threads->scratch;

	list->size = 0;
	if (file.size && !is_trusted)
		buffer_printf(list, "name=%.*s %.*s%cpath=%.*s%c", BYTES(name), BYTES(file), '\0',
			      BYTES(file), '\0');
	else
		append_attribute(list, "name=", name);
	append_attribute(list, "category=", category);
	if (is_trusted) {
		append_attribute(list, "path=", trace_field(event, ARG_PATH));
		append_attribute(list, "module=", trace_field(event, ARG_MODULE));
		append_attribute(list, "status=", trace_field(event, ARG_STATUS));
	} else if (trace_field(event, ARG_LOCATION).size &&
		   text_is_one_of(category, "cmake script")) {
		append_attribute(list, "path=", trace_field(event, ARG_LOCATION));
	} else if (trace_field(event, ARG_DETAIL).size && clang_names_code(name)) {
		append_attribute(list, "detail=", trace_field(event, ARG_DETAIL));
		if (role == ROLE_FUNCTION)
			append_function(list, trace_field(event, ARG_DETAIL));
	} else if (role == ROLE_UNIT) {
		append_attribute(list, "unit=", threads->unit_name);
	}
	return strings_intern(&threads->strings, (struct bytes){ buffer_string(list), list->size });
}

/* NO_ID if it has no id. */
static string_id key_of(struct trace_threads *threads, const struct trace_event *event)
{
	struct buffer *key = &threads->scratch;

	key->size = 0;
	append_attribute(key, "", trace_field(event, FIELD_ID));
	append_attribute(key, "", trace_field(event, FIELD_LOCAL_ID));
	append_attribute(key, "global", trace_field(event, FIELD_GLOBAL_ID));
	if (!key->size)
		return NO_ID;
	append_attribute(key, "", trace_field(event, FIELD_CATEGORY));
	append_attribute(key, "", trace_field(event, FIELD_SCOPE));
	return strings_intern(&threads->strings, buffer_bytes(key));
}

/* A global id may end in another process, and stays with the first that used it. */
static struct trace_thread *thread_of_global(struct trace_threads *threads,
					     const struct trace_event *event, string_id key)
{
	if (map_get(&threads->thread_by_global_key, key) == NO_ID) {
		const struct trace_thread *thread = thread_of(threads, event, true);

		map_put(&threads->thread_by_global_key, key,
			(uint32_t)(thread - threads->all.items));
	}
	return &threads->all.items[map_get(&threads->thread_by_global_key, key)];
}

/* Without this, the export of a job that failed early would pass for a fast run. */
static void read_job_end(struct trace_threads *threads, const struct trace_event *event)
{
	int64_t code = text_to_number(trace_field(event, ARG_EXIT_CODE));
	int64_t signal = text_to_number(trace_field(event, ARG_SIGNAL));

	if (signal > 0 && signal < NSIG)
		threads->status = W_EXITCODE(0, signal);
	else if (is_known(code) && code <= UINT8_MAX)
		threads->status = W_EXITCODE(code, 0);
	threads->was_cut_short |= text_equals(trace_field(event, ARG_UNFINISHED), "1");
	threads->was_damaged |= trace_field(event, ARG_DAMAGED).size > 0;
}

/* clang gives no category, but for its async headers. */
static enum slice_role role_of(struct trace_threads *threads, const struct trace_event *event)
{
	if (trace_field(event, FIELD_CATEGORY).size && !clang_is_async_header(event))
		return ROLE_NONE;
	enum slice_role role = clang_role_of(trace_field(event, FIELD_NAME));
	/* Anything may have a "Frontend". */
	bool is_telling = role == ROLE_UNIT || (role && trace_field(event, ARG_DETAIL).size);

	threads->is_of_clang |= is_telling;
	return role == ROLE_HEADER && !is_telling ? ROLE_NONE : role;
}

/* clang writes the two ends of a header together, and a sort by time could mix up those that tie.
 */
static bool end_header(struct trace_thread *thread, struct trace_slice end)
{
	struct trace_slice *last =
		thread->slices.count ? &thread->slices.items[thread->slices.count - 1] : NULL;

	if (!last || last->role != ROLE_HEADER || last->phase != PHASE_BEGIN ||
	    last->start_ns > end.start_ns)
		return false;
	last->phase = PHASE_COMPLETE;
	last->end_ns = end.start_ns;
	return true;
}

static void add_slice(struct trace_threads *threads, const struct trace_event *event,
		      struct trace_slice slice)
{
	bool is_async = slice.flags & SLICE_ASYNC;
	bool is_ours = text_starts_with(trace_field(event, FIELD_CATEGORY), OUR_CATEGORY);
	struct trace_thread *thread = slice.key != NO_ID && trace_field(event, FIELD_GLOBAL_ID).size
					      ? thread_of_global(threads, event, slice.key)
					      : thread_of(threads, event, is_async);

	slice.flags |= flags_of(event);
	if (is_ours && text_equals(trace_field(event, ARG_UNFINISHED), "1"))
		slice.flags |= SLICE_UNFINISHED;
	if (is_ours && text_equals(trace_field(event, FIELD_CATEGORY), OUR_CATEGORY "job"))
		read_job_end(threads, event);
	bool is_trusted = is_ours || slice.flags & SLICE_TASK;

	if (is_trusted && thread->host == NO_ID)
		thread->host = strings_intern_unless_empty(&threads->strings,
							   trace_field(event, ARG_HOST));
	/* Others may use that category too, but they name no host. */
	if (!is_ours && slice.phase != PHASE_END && thread->host == NO_ID)
		slice.flags &= ~SLICE_TASK;
	if (slice.phase != PHASE_END)
		threads->first_ns = min64(threads->first_ns, slice.start_ns);
	threads->last_ns = max64(threads->last_ns, slice.end_ns);
	if (slice.phase == PHASE_END && clang_is_async_header(event) && end_header(thread, slice))
		return;
	slice.role = is_async ? ROLE_NONE : role_of(threads, event);
	slice.label = label_of(threads, event, slice.role, is_trusted);
	slice.order = (uint32_t)thread->slices.count;
	thread->needs_pairing |= slice.phase != PHASE_COMPLETE;
	trace_flows_add_slice(&threads->flows, event, (uint32_t)(thread - threads->all.items),
			      slice.start_ns, slice.end_ns);
	vector_push(&thread->slices, slice);
}

/* Fills in what depends on the phase. False if the event lacks what its phase needs. */
static bool shape_slice(struct trace_threads *threads, const struct trace_event *event, char phase,
			struct trace_slice *slice)
{
	int64_t length_ns = 0;

	if (!trace_parse_time(trace_field(event, FIELD_TIME), &slice->start_ns) ||
	    (phase == 'X' && !trace_parse_time(trace_field(event, FIELD_DURATION), &length_ns)))
		return false;
	slice->end_ns = slice->start_ns + length_ns;
	if (length_ns < 0 || slice->end_ns > TRACE_TIME_LIMIT_NS)
		return false;
	if (phase == 'X')
		return true;
	slice->phase = strchr("BbS", phase)   ? PHASE_BEGIN
		       : strchr("EeF", phase) ? PHASE_END
					      : PHASE_COMPLETE;
	if (strchr("benSTpF", phase) && !clang_is_async_header(event)) {
		slice->flags = SLICE_ASYNC;
		slice->key = key_of(threads, event);
		return slice->key != NO_ID;
	}
	if (text_is_one_of(trace_field(event, FIELD_INSTANT_SCOPE), "p g") &&
	    slice->phase == PHASE_COMPLETE)
		slice->flags = SLICE_ASYNC;
	return true;
}

static bool add_flow(struct trace_threads *threads, const struct trace_event *event, char phase)
{
	const struct trace_thread *thread = thread_of(threads, event, false);

	return trace_flows_add_event(&threads->flows, event, phase,
				     (uint32_t)(thread - threads->all.items));
}

static bool add_event(struct trace_sink *sink, const struct trace_event *event)
{
	struct trace_threads *threads = CONTAINER_OF(sink, struct trace_threads, sink);
	struct bytes phase = trace_field(event, FIELD_PHASE);
	struct trace_slice slice = { .key = NO_ID };

	if (phase.size != 1)
		return false;
	if (*phase.data == 'M')
		add_metadata(threads, event);
	else if (strchr("stf", *phase.data))
		threads->ignored_count += !add_flow(threads, event, *phase.data);
	else if (!strchr("XBEiIRbenSTpF", *phase.data))
		threads->ignored_count++;
	else if (shape_slice(threads, event, *phase.data, &slice))
		add_slice(threads, event, slice);
	else
		return false;
	return true;
}

void trace_threads_init(struct trace_threads *threads)
{
	*threads = (struct trace_threads){ .sink = { add_event },
					   .first_ns = INT64_MAX,
					   .last_ns = INT64_MIN,
					   .status = UNKNOWN };
}

void trace_threads_deinit(struct trace_threads *threads)
{
	vector_for_each(thread, &threads->all)
		vector_deinit(&thread->slices);
	vector_deinit(&threads->all);
	vector_deinit(&threads->processes);
	strings_deinit(&threads->strings);
	map_deinit(&threads->process_by_id);
	map_deinit(&threads->thread_by_ids);
	map_deinit(&threads->thread_by_global_key);
	vector_deinit(&threads->flows.points);
	buffer_deinit(&threads->scratch);
}

struct error *trace_threads_read(struct trace_threads *threads, const char *path,
				 const struct open_options *options,
				 struct trace_json_result *result)
{
	int fd = file_open_regular(path, 0);
	struct input *input = NULL;

	if (fd < 0)
		return error_from_errno(errno, "cannot open %s", path);
	options->watch(options->context, fd, path);
	struct error *error =
		input_create(fd, path, &input) ?: trace_json_read(input, &threads->sink, result);

	input_destroy(input);
	return error;
}
