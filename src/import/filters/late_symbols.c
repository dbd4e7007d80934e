#include "import/filters/late_symbols.h"

#include "base/bytes.h"
#include "base/containers/id_map.h"
#include "base/units.h"
#include "model/event_queue.h"
#include "symbols/demangle.h"
#include "symbols/elf/search.h"

#define READ_LIMIT (1024 * MIB)

struct module {
	char *path;
	struct build_id id;
	bool was_searched;
	struct symbol_table symbols;
};

struct symbolizer {
	struct source source;
	struct source *recording;
	struct id_map numbers;
	VECTOR(struct module) modules;
	struct event_queue out;
	struct buffer text;
};

static void add_module(struct symbolizer *symbolizer, const struct event *event)
{
	struct bytes list = event->text, path = text_take_until(&list, '\0');
	struct bytes id = text_take_until(&list, '\0');
	struct module module = { 0 };

	if (!path.size || !id_map_add(&symbolizer->numbers, event->module.number))
		return;
	module.path = xasprintf("%.*s", BYTES(path));
	if (id.size && id.size < sizeof(module.id.text))
		memcpy(module.id.text, id.data, id.size);
	/* It goes into paths and URLs. */
	module.id.text[strspn(module.id.text, "0123456789abcdef")] = '\0';
	vector_push(&symbolizer->modules, module);
}

static void load_symbols(struct symbolizer *symbolizer, struct module *module, int64_t time)
{
	struct symbol_search search = { symbolizer->source.hints.folders,
					.looks_everywhere = true };
	AUTO_CLOSE int fd = symbol_search_open(&search, WANT_SYMBOLS, module->path, &module->id);
	struct elf_problems problems = { .damage_offset = UNKNOWN };

	module->was_searched = true;
	if (fd >= 0)
		elf_read_symbols(fd, SHT_SYMTAB, READ_LIMIT, &module->symbols, &problems);
	symbol_table_sort(&module->symbols);
	if (module->symbols.symbols.count || !search.folders)
		return;
	event_queue_add_gap_as(
		&symbolizer->out, time, GAP_SYMBOLS_MISSING, 1,
		"the names in stripped binaries for which --symbols has no whole file, such as %s, "
		"with build id %s",
		module->path, module->id.text[0] ? module->id.text : "none");
}

static void name_frame(struct symbolizer *symbolizer, struct event *event)
{
	uint32_t index = id_map_find(&symbolizer->numbers, event->frame.module);

	if (index == NO_ID || !is_known(event->frame.address) || event->frame.is_offset == 1)
		return;
	struct module *module = &symbolizer->modules.items[index];

	if (!module->was_searched)
		load_symbols(symbolizer, module, event->time);
	const char *symbol = symbol_table_find(&module->symbols, (uint64_t)event->frame.address);

	if (!symbol)
		return;
	symbolizer->text.size = 0;
	demangle_append(&symbolizer->text, symbol);
	buffer_append_byte(&symbolizer->text, '\0');
	event->text = buffer_bytes(&symbolizer->text);
}

static struct error *read_batch(struct source *source, struct batch *batch)
{
	struct symbolizer *symbolizer = CONTAINER_OF(source, struct symbolizer, source);
	struct error *error = symbolizer->recording->read(symbolizer->recording, batch);

	for (size_t i = 0; !error && i < batch->count; i++) {
		struct event event = batch->events[i];

		if (event.kind == EVENT_MODULE)
			add_module(symbolizer, &event);
		else if (event.kind == EVENT_FRAME)
			name_frame(symbolizer, &event);
		event_queue_add(&symbolizer->out, &event);
	}
	*batch = event_queue_take(&symbolizer->out);
	return error;
}

static void destroy(struct source *source)
{
	struct symbolizer *symbolizer = CONTAINER_OF(source, struct symbolizer, source);

	source_destroy(symbolizer->recording);
	id_map_deinit(&symbolizer->numbers);
	vector_for_each(module, &symbolizer->modules) {
		free(module->path);
		symbol_table_deinit(&module->symbols);
	}
	vector_deinit(&symbolizer->modules);
	event_queue_deinit(&symbolizer->out);
	buffer_deinit(&symbolizer->text);
	free(symbolizer);
}

struct source *source_with_symbols(struct source *source, struct symbol_hints hints)
{
	source->hints = hints;
	/* An importer finds its own symbols. */
	if (strcmp(source->format, "longpole") != 0 ||
	    (!hints.folders && !*(getenv("DEBUGINFOD_URLS") ?: "")))
		return source;
	struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));

	symbolizer->source = *source;
	symbolizer->source.read = read_batch;
	symbolizer->source.destroy = destroy;
	symbolizer->recording = source;
	return &symbolizer->source;
}
