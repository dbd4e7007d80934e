#include "runtimes/python/code.h"

#include "base/bytes.h"
#include "runtimes/python/decode.h"

enum {
	MAX_TEXT_SIZE = 1024, /* the rest is cut off */
	MAX_LENGTH = 1 << 28,
};

/* In tp_flags. */
#define IS_BYTES (UINT64_C(1) << 27)
#define IS_STRING (UINT64_C(1) << 28)
#define IS_TYPE (UINT64_C(1) << 31)

/* In co_flags: a function, and not the body of a module or a class. */
#define IS_OPTIMIZED 1

/* A freed object keeps its type, but its count is zero or lies under an allocator's pointer. */
static bool is_alive(const struct python_layout *layout, struct bytes object)
{
	if (layout->is_free_threaded) /* the owner's count, or the shared one above its flags */
		return field_at(object, 12, 4) || field_at(object, 16, 8) >> 2;
	return field_at(object, 0, 4) && !field_at(object, 4, 2);
}

bool python_code_parse_head(const struct python_layout *layout, struct bytes object,
			    struct python_code_head *head)
{
	*head = (struct python_code_head){
		.type = field_at(object, layout->object.type, 8),
		.name = field_at(object, layout->code.name, 8),
		.file = field_at(object, layout->code.file, 8),
		.lines = field_at(object, layout->code.lines, 8),
		.length = (int64_t)field_at(object, layout->object.size, 8),
		.first_line = (int32_t)field_at(object, layout->code.first_line, 4),
	};
	return is_alive(layout, object) && head->length >= 0 && head->length < MAX_LENGTH;
}

/* Types are known by what they say, since a program may have its own copies of their symbols. */
static bool type_has_flag(const struct python_layout *layout, struct remote_memory *memory,
			  struct bytes object, uint64_t flag, uint64_t *known)
{
	uint64_t type = field_at(object, layout->object.type, 8);

	if (type && type == *known)
		return true;
	uint64_t metatype = remote_memory_word(memory, type + layout->object.type);

	if (!(remote_memory_word(memory, metatype + layout->type.flags) & IS_TYPE) ||
	    !(remote_memory_word(memory, type + layout->type.flags) & flag))
		return false;
	*known = type;
	return true;
}

static bool is_code_type(const struct python_process *process, struct remote_memory *memory,
			 uint64_t type)
{
	char name[sizeof("code")];

	if (type && type == process->code_type)
		return true;
	uint64_t address = remote_memory_word(memory, type + process->layout.type.name);

	return remote_memory_read(memory, address, name, sizeof(name)) &&
	       memcmp(name, "code", sizeof(name)) == 0;
}

struct string {
	uint64_t address; /* of what is copied */
	size_t size;
	size_t skipped; /* what comes before the characters */
	size_t width;
};

static bool locate_string(struct python_process *process, struct remote_memory *memory,
			  uint64_t address, struct bytes object, struct string *string)
{
	const struct python_layout *layout = &process->layout;
	uint64_t state = field_at(object, layout->string.state, 4) >> layout->string.kind_shift;
	uint64_t length = field_at(object, layout->string.length, 8);
	size_t width = state & 7;
	bool is_compact = state & 8;
	bool is_ascii = state & 16;

	if ((width != 1 && width != 2 && width != 4) || length >= MAX_LENGTH ||
	    !type_has_flag(layout, memory, object, IS_STRING, &process->string_type))
		return false;
	*string =
		(struct string){ .width = width,
				 .size = (size_t)min64((int64_t)(length * width), MAX_TEXT_SIZE) };
	if (is_compact) {
		/* From just after the reference count, so that the length is compared too. */
		string->address = address + layout->object.type;
		string->skipped =
			(is_ascii ? layout->string.ascii_data : layout->string.compact_data) -
			layout->object.type;
		string->size += string->skipped;
	} else {
		/* An instance of a subclass has its characters elsewhere, and a NUL after them. */
		string->address = remote_memory_word(memory, address + layout->string.compact_data);
		string->size += width;
	}
	return true;
}

static void append_string(struct buffer *text, const struct string *string, struct bytes raw)
{
	size_t size = raw.size - (string->skipped ? string->skipped : string->width);

	python_append_text(text, (struct bytes){ raw.data + string->skipped, size }, string->width);
}

static struct bytes keep(struct python_code *code, struct bytes bytes)
{
	char *copy = (char *)code + code->size;

	code->size += bytes.size;
	return (struct bytes){ memcpy(copy, bytes.data, bytes.size), bytes.size };
}

static struct python_code *load_contents(struct remote_batch *batch, struct remote_memory *memory,
					 const struct string *name, const struct string *file,
					 uint64_t lines_address, size_t lines_size)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	remote_batch_clear(batch);
	remote_batch_add(batch, name->address, name->size);
	remote_batch_add(batch, file->address, file->size);
	remote_batch_add(batch, lines_address, lines_size);
	remote_batch_read(batch, memory);
	struct bytes name_bytes = remote_batch_get(batch, 0);
	struct bytes file_bytes = remote_batch_get(batch, 1);

	if (!name_bytes.size || !file_bytes.size || remote_batch_get(batch, 2).size != lines_size)
		return NULL;
	append_string(&text, name, name_bytes);
	size_t name_size = text.size;

	append_string(&text, file, file_bytes);
	struct python_code *code = xcalloc(1, sizeof(*code) + batch->data.size + text.size);

	code->size = sizeof(*code);
	code->raw_name = (struct python_raw_string){ name->address, keep(code, name_bytes) };
	code->raw_file = (struct python_raw_string){ file->address, keep(code, file_bytes) };
	code->name = keep(code, (struct bytes){ buffer_string(&text), name_size });
	code->file = keep(code, text_after(buffer_bytes(&text), name_size));
	code->lines = keep(code, remote_batch_get(batch, 2));
	return code;
}

/* A lambda or a comprehension, such as "A.<listcomp>", is freed with the body that holds it. */
static bool is_lasting(const struct python_code *code, uint64_t flags)
{
	struct bytes name = code->name, file = code->file;

	return flags & IS_OPTIMIZED &&
	       (!text_ends_with(name, ">") || text_contains(name, ".<locals>.")) &&
	       (text_ends_with(file, ".py") || text_starts_with(file, "<frozen "));
}

struct python_code *python_code_load(struct python_process *process, struct remote_memory *memory,
				     uint64_t address, size_t max_lines_size)
{
	const struct python_layout *layout = &process->layout;
	AUTO(remote_batch_deinit) struct remote_batch batch = { 0 };
	char data[PYTHON_MAX_STRUCT];
	struct bytes object = { data, layout->code.instructions };
	struct python_code_head head;
	struct string name, file;

	if (!remote_memory_read(memory, address, data, object.size) ||
	    !python_code_parse_head(layout, object, &head) ||
	    !is_code_type(process, memory, head.type))
		return NULL;
	remote_batch_add(&batch, head.name, layout->string.ascii_data);
	remote_batch_add(&batch, head.file, layout->string.ascii_data);
	remote_batch_add(&batch, head.lines, layout->bytes_data);
	remote_batch_read(&batch, memory);
	struct bytes lines = remote_batch_get(&batch, 2);
	uint64_t lines_size = field_at(lines, layout->object.size, 8);

	if (!locate_string(process, memory, head.name, remote_batch_get(&batch, 0), &name) ||
	    !locate_string(process, memory, head.file, remote_batch_get(&batch, 1), &file) ||
	    !type_has_flag(layout, memory, lines, IS_BYTES, &process->bytes_type))
		return NULL;
	process->code_type = head.type;
	struct python_code *code =
		load_contents(&batch, memory, &name, &file, head.lines + layout->bytes_data,
			      lines_size < max_lines_size ? lines_size : max_lines_size);

	if (!code)
		return NULL;
	code->head = head;
	code->digest = (uint32_t)(text_hash((struct bytes){ (const char *)&head, sizeof(head) }) +
				  3 * text_hash(code->name) + 5 * text_hash(code->file));
	code->is_lasting = is_lasting(code, field_at(object, layout->code.flags, 4));
	return code;
}
