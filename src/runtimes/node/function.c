#include "runtimes/node/function.h"

#include "base/bytes.h"
#include "runtimes/node/text.h"

enum {
	FUNCTION_TYPES = 17, /* those of classes and of builtin constructors follow the plain one */
	LONGEST_NAME = 256,
	MAX_SOURCE = 1 << 28,

	/* A ScopeInfo has some fixed fields, and then the optional ones that its flags tell of. */
	SCOPE_LOCAL_COUNT = 24,
	MAX_INLINE_LOCALS = 74, /* the names of more are in one hash table */
	HAS_CLASS_VARIABLE = 1 << 10,
	HAS_NAME = 3 << 12,
	HAS_INFERRED_NAME = 1 << 14,
};

/* What a ScopeInfo tells of its function. */
struct definition {
	struct node_object name;
	int64_t position; /* in the source; negative if unknown */
};

void node_functions_deinit(struct node_functions *functions)
{
	keyed_vector_deinit(&functions->known);
	buffer_deinit(&functions->frames);
	buffer_deinit(&functions->name);
	for (size_t i = 0; i < ARRAY_SIZE(functions->scripts); i++) {
		buffer_deinit(&functions->scripts[i].name);
		vector_deinit(&functions->scripts[i].before_step);
	}
}

struct node_object node_function_shared(struct node_heap *heap, uint64_t function)
{
	const struct node_layout *layout = heap->layout;
	struct node_object object = node_heap_object(heap, function);

	if (object.type >= layout->type.function &&
	    object.type < layout->type.function + FUNCTION_TYPES) {
		object = node_field_of(heap, object, layout->function_shared);
		if (object.type == layout->type.shared)
			return object;
	}
	return (struct node_object){ 0, NO_TYPE };
}

static struct node_object script_of(struct node_heap *heap, struct node_object shared)
{
	struct node_object script = node_field_of(heap, shared, heap->layout->shared.script);

	/* Up to Node 20, a debugger or a coverage tool puts this in between. */
	return script.type == heap->layout->type.debug_info
		       ? node_field_of(heap, script, DEBUG_INFO_SCRIPT)
		       : script;
}

uint64_t node_function_key(struct node_heap *heap, struct node_object shared)
{
	const struct node_layout *layout = heap->layout;
	struct node_object script = script_of(heap, shared);

	if (shared.type != layout->type.shared || script.type != layout->type.script)
		return 0;
	int32_t literal = node_heap_int(heap, shared.address + (uint64_t)layout->shared.flags + 4);
	int64_t id = node_smi(node_word_of(heap, script, SCRIPT_ID));

	heap->isolate->highest_script = max64(heap->isolate->highest_script, id);
	return id < 0 ? 0 : node_key(heap, (uint64_t)id, (uint32_t)literal);
}

static struct definition read_scope(struct node_heap *heap, struct node_object scope)
{
	const struct node_layout *layout = heap->layout;
	int32_t flags = node_heap_int(heap, scope.address + (uint64_t)layout->scope.flags);
	int64_t locals = max64(node_smi(node_word_of(heap, scope, SCOPE_LOCAL_COUNT)), 0);
	int64_t slot = 1 + layout->scope.variables + (locals > MAX_INLINE_LOCALS ? 1 : locals) +
		       locals + !!(flags & HAS_CLASS_VARIABLE);
	struct definition definition = { { 0, NO_TYPE } };

	if (flags & HAS_NAME) {
		definition.name = node_field_of(heap, scope, 8 * slot);
		slot += 2;
	}
	if (flags & HAS_INFERRED_NAME) {
		if (node_string_length(heap, definition.name) <= 0)
			definition.name = node_field_of(heap, scope, 8 * slot);
		slot++;
	}
	definition.position = node_smi(node_word_of(
		heap, scope, layout->scope.start < 0 ? 8 * slot : layout->scope.start));
	return definition;
}

/* V8 finds the ends of a script's lines only when it needs them, so we count them too. */
static uint32_t line_at(struct node_script *lines, struct node_heap *heap,
			struct node_object script, int64_t position)
{
	struct node_object source = node_field_of(heap, script, SCRIPT_SOURCE);
	int64_t step = position / NODE_LINES_STEP;

	if (position < 0 || position > min64(node_string_length(heap, source), MAX_SOURCE))
		return 0;
	for (int64_t known = (int64_t)lines->before_step.count - 1; known < step; known++) {
		int64_t count = node_string_count_lines(heap, source, known * NODE_LINES_STEP,
							NODE_LINES_STEP);
		uint32_t before = lines->before_step.items[known];

		if (count < 0)
			return 0;
		vector_push(&lines->before_step, before + (uint32_t)count);
	}
	int64_t rest = node_string_count_lines(heap, source, step * NODE_LINES_STEP,
					       position % NODE_LINES_STEP);
	int32_t offset = (int32_t)(node_word_of(heap, script, SCRIPT_LINE_OFFSET) >> 32);

	return rest < 0 ? 0
			: (uint32_t)clamp64(1 + rest + offset + lines->before_step.items[step], 0,
					    INT32_MAX);
}

/* A long text is left out and not cut, since the masker would not know a part of a secret. */
static bool append_text(struct node_heap *heap, struct node_object string, int64_t limit,
			struct buffer *out)
{
	int64_t length = node_string_length(heap, string);

	if (length > limit)
		buffer_append_string(out, "(long name)");
	return length <= 0 || length > limit || node_string_append(heap, string, limit, out);
}

/* A data: URL is the source itself. What follows the path in any other URL may be a secret. */
static struct bytes file_of(struct bytes name)
{
	struct bytes scheme = { name.data, strlen("data:") };

	if (text_starts_with(name, "data:"))
		return scheme;
	if (!text_contains(name, "://"))
		return name;
	name = text_take_until(&name, '?');
	name = text_take_until(&name, '#');
	return text_starts_with(name, "file:///") ? text_after(name, strlen("file://")) : name;
}

/* NULL if its name cannot be read. */
static struct node_script *find_script(struct node_functions *functions, struct node_heap *heap,
				       struct node_object script)
{
	uint64_t key = node_key(heap, node_word_of(heap, script, SCRIPT_ID), 0);
	struct node_script *known = &functions->scripts[key % ARRAY_SIZE(functions->scripts)];

	if (known->key == key && known->before_step.count)
		return known;
	struct node_object name = node_field_of(heap, script, SCRIPT_NAME);

	known->key = key;
	known->name.size = known->before_step.count = 0;
	if (name.type == NO_TYPE || !append_text(heap, name, NODE_LONGEST_TEXT, &known->name))
		return NULL;
	vector_push(&known->before_step, 0);
	return known;
}

static bool describe(struct node_functions *functions, struct node_heap *heap,
		     struct node_object shared, struct buffer *out)
{
	const struct node_layout *layout = heap->layout;
	struct node_object name = node_field_of(heap, shared, layout->shared.name);
	struct node_object script = script_of(heap, shared);
	struct definition definition = name.type == layout->type.scope
					       ? read_scope(heap, name)
					       : (struct definition){ name };

	functions->name.size = 0;
	if (!append_text(heap, definition.name, LONGEST_NAME, &functions->name))
		return false;
	struct runtime_frame frame = { buffer_bytes(&functions->name), bytes_of("") };

	if (script.type == layout->type.script) {
		struct node_script *known = find_script(functions, heap, script);

		/* One with no scope is WebAssembly's, or has never run. */
		if (!known || name.type != layout->type.scope)
			return false;
		frame.function = frame.function.size ? frame.function : bytes_of("(anonymous)");
		frame.file = file_of(bytes_of(buffer_string(&known->name)));
		frame.line = line_at(known, heap, script, definition.position);
	}
	if (heap->budget < 0)
		return false;
	if (frame.function.size)
		runtime_frame_append(out, frame);
	return true;
}

bool node_function_append(struct node_functions *functions, struct node_heap *heap,
			  struct node_object shared, struct buffer *out)
{
	uint64_t key = node_function_key(heap, shared);

	if (!key)
		return shared.type == heap->layout->type.shared &&
		       describe(functions, heap, shared, out);
	if (!keyed_vector_find(&functions->known, key)) {
		if (functions->frames.size > NODE_MAX_CACHE_BYTES) {
			keyed_vector_deinit(&functions->known);
			functions->frames.size = 0;
		}
		uint32_t start = (uint32_t)functions->frames.size;

		if (!describe(functions, heap, shared, &functions->frames))
			return false;
		keyed_vector_add(
			&functions->known, key,
			(struct node_slice){ start, (uint32_t)functions->frames.size - start });
	}
	const struct node_slice *slice = keyed_vector_find(&functions->known, key);

	buffer_append(out, functions->frames.data + slice->start, slice->size);
	return true;
}
