#include "runtimes/jvm/method.h"

#include "base/bytes.h"

enum {
	MAX_SYMBOL = 1024,
	MAX_LINE_TABLE = 32768,
	HAS_LINE_TABLE = 1, /* in ConstMethod's flags */
	LONG_LINE_STEP = 0xff,
};

uint32_t jvm_take_number(struct cursor *cursor, uint32_t version)
{
	/* Since Java 20 no byte is 0. */
	uint32_t excluded = version >= 20, sum = 0;

	for (int shift = 0; shift < 30; shift += 6) {
		uint32_t byte = (uint32_t)cursor_le(cursor, 1);

		sum += (byte - excluded) << shift;
		if (byte < 192)
			break;
	}
	return sum;
}

static uint32_t take_signed(struct cursor *cursor, uint32_t version)
{
	uint32_t zigzag = jvm_take_number(cursor, version);

	return zigzag >> 1 ^ -(zigzag & 1);
}

struct line_row {
	uint32_t bci, line;
};

/* Moves `row` on to the next. False at the end of the table. */
static bool take_row(struct cursor *table, uint32_t version, struct line_row *row)
{
	uint32_t step = (uint32_t)cursor_le(table, 1);

	row->bci += step == LONG_LINE_STEP ? take_signed(table, version) : step >> 3;
	row->line += step == LONG_LINE_STEP ? take_signed(table, version) : step & 7;
	return step && !table->failed;
}

/* The rows are in no set order. */
static uint32_t line_at(struct bytes lines, uint32_t version, int64_t bci)
{
	struct cursor table = cursor_over(lines);
	struct line_row row = { 0 }, best = { 0 };

	while (take_row(&table, version, &row)) {
		if (row.bci == bci)
			return row.line;
		if (row.bci < bci && row.bci >= best.bci)
			best = row;
	}
	return best.line;
}

void jvm_method_append(const struct jvm_reader *reader, const struct jvm_method *method,
		       int64_t bci, struct buffer *frames)
{
	uint32_t line = line_at(jvm_text(reader, method->lines), reader->layout->version, bci);

	runtime_frame_append(frames,
			     (struct runtime_frame){ jvm_text(reader, method->name),
						     jvm_text(reader, method->file), line });
}

static struct bytes up_to(struct bytes text, const char *mark, bool keeps_mark)
{
	const char *found = memmem(text.data, text.size, mark, strlen(mark));

	if (found)
		text.size = (size_t)(found - text.data) + (keeps_mark ? strlen(mark) : 0);
	return text;
}

/* A hidden class's name ends in its address, and a lambda's in a count. Both vary between runs. */
void jvm_class_name_append(struct buffer *out, struct bytes name)
{
	name = up_to(up_to(name, "+0x", false), "$$Lambda", true);
	for (size_t i = 0; i < name.size; i++)
		buffer_append_byte(out, name.data[i] == '/' ? '.' : name.data[i]);
}

/* `slot` points to a Symbol. It becomes evidence, unless `entry` is NULL. Empty on failure. */
static struct bytes read_symbol(struct jvm_reader *reader, struct jvm_entry *entry, uint64_t slot,
				char text[MAX_SYMBOL])
{
	const struct jvm_layout *layout = reader->layout;
	uint64_t symbol = jvm_read(reader, slot, 8);
	size_t size = (size_t)min64((int64_t)jvm_read(reader, symbol + layout->symbol.length, 2),
				    MAX_SYMBOL);

	if (!remote_snapshot_read(&reader->snapshot, symbol + layout->symbol.body, text, size))
		return bytes_of("");
	for (size_t i = 0; i < size; i++)
		if ((uint8_t)text[i] < ' ')
			return bytes_of("");
	if (entry) {
		jvm_entry_rely_on(reader, entry, slot, 8);
		jvm_entry_rely_on(reader, entry, symbol + layout->symbol.length, 2);
		jvm_entry_rely_on(reader, entry, symbol + layout->symbol.body, size);
	}
	return (struct bytes){ text, size };
}

/* The address of an entry of a constant pool, or 0. */
static uint64_t pool_slot(struct jvm_reader *reader, uint64_t pool, uint64_t index)
{
	const struct jvm_layout *layout = reader->layout;

	if (!index || index >= jvm_read(reader, pool + layout->pool.length, 4))
		return 0;
	return pool + layout->pool.size + 8 * index;
}

/* A class file has only the last part of its source's path. Its package gives the folders. */
static struct jvm_slice read_file(struct jvm_reader *reader, uint64_t pool, uint64_t klass,
				  struct bytes class_name)
{
	const struct jvm_layout *layout = reader->layout;
	uint64_t index = jvm_read(reader,
				  layout->pool.file_index ? pool + layout->pool.file_index
							  : klass + layout->klass.file_index,
				  2);
	char text[MAX_SYMBOL];
	struct bytes file =
		text_basename(read_symbol(reader, NULL, pool_slot(reader, pool, index), text));

	if (!file.size)
		return (struct jvm_slice){ 0 };
	class_name.size -= text_basename(class_name).size;
	struct jvm_slice path = jvm_text_add(reader, class_name);

	path.size += jvm_text_add(reader, file).size;
	return path;
}

static bool read_names(struct jvm_reader *reader, uint64_t body, struct jvm_method *method)
{
	const struct jvm_layout *layout = reader->layout;
	struct jvm_entry *entry = &method->entry;
	uint64_t pool = jvm_entry_read(reader, entry, body + layout->const_method.pool, 8);
	uint64_t index = jvm_entry_read(reader, entry, body + layout->const_method.name_index, 2);
	uint64_t klass = jvm_entry_read(reader, entry, pool + layout->pool.holder, 8);
	char texts[2][MAX_SYMBOL];
	struct bytes name = read_symbol(reader, entry, pool_slot(reader, pool, index), texts[0]);
	struct bytes class_name = read_symbol(reader, entry, klass + layout->klass.name, texts[1]);

	if (!name.size || !class_name.size)
		return false;
	method->name.at = (uint32_t)reader->text.size;
	jvm_class_name_append(&reader->text, class_name);
	buffer_append_byte(&reader->text, '.');
	buffer_append(&reader->text, name.data, name.size);
	method->name.size = (uint32_t)reader->text.size - method->name.at;
	method->file = read_file(reader, pool, klass, class_name);
	return true;
}

/* The table follows the bytecodes, and only its own end says how long it is. */
static void read_lines(struct jvm_reader *reader, uint64_t body, struct jvm_method *method)
{
	const struct jvm_layout *layout = reader->layout;
	uint64_t start = method->bytecodes.end;
	uint64_t room = body + 8 * jvm_read(reader, body + layout->const_method.words, 4) - start;
	size_t at = reader->text.size;

	if (!(jvm_read(reader, body + layout->const_method.flags, 1) & HAS_LINE_TABLE) ||
	    !jvm_read_into(reader, start, room < MAX_LINE_TABLE ? room : MAX_LINE_TABLE,
			   &reader->text))
		return;
	struct cursor table = cursor_over(text_after(buffer_bytes(&reader->text), at));

	for (struct line_row row = { 0 }; take_row(&table, layout->version, &row);)
		continue;
	reader->text.size -= table.left;
	/* A table that was cut short would give its last line for all that follows. */
	if (!table.failed)
		method->lines =
			(struct jvm_slice){ (uint32_t)at, (uint32_t)(reader->text.size - at) };
	jvm_entry_rely_on(reader, &method->entry, start, method->lines.size);
}

const struct jvm_method *jvm_method_at(struct jvm_reader *reader, uint64_t address)
{
	const struct jvm_layout *layout = reader->layout;
	uint64_t key = jvm_key(reader, address);
	struct jvm_method *known = keyed_vector_find(&reader->methods, key);
	struct jvm_method method = { 0 };

	if (known && jvm_entry_use(reader, &known->entry))
		return known;
	if (!address || address % 8 || !jvm_entry_init(reader, &method.entry))
		return NULL;
	uint64_t body =
		jvm_entry_read(reader, &method.entry, address + layout->method.const_method, 8);

	if (!body || !read_names(reader, body, &method))
		return NULL;
	method.bytecodes.start = body + layout->const_method.size;
	method.bytecodes.end =
		method.bytecodes.start +
		jvm_entry_read(reader, &method.entry, body + layout->const_method.code_size, 2);
	read_lines(reader, body, &method);
	keyed_vector_remove(&reader->methods, key);
	keyed_vector_add(&reader->methods, key, method);
	return keyed_vector_find(&reader->methods, key);
}
