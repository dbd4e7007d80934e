#include "import/filters/late_symbols.h"

#include "base/bytes.h"
#include "base/containers/id_map.h"
#include "base/units.h"
#include "model/event_queue.h"
#include "symbols/demangle.h"
#include "symbols/elf/search.h"

#define READ_LIMIT (1024 * MIB)

struct stripped {
	char *path;
	struct build_id id;
	bool was_sought;
	struct symbol_table symbols;
};

struct namer {
	struct source source;
	struct source *recording;
	struct id_map numbers;
	VECTOR(struct stripped) modules;
	struct event_queue out;
	struct buffer text;
};

static void add_module(struct namer *namer, const struct event *event)
{
	struct bytes list = event->text, path = text_take_until(&list, '\0');
	struct bytes id = text_take_until(&list, '\0');
	struct stripped module = { 0 };

	if (!path.size || !id_map_add(&namer->numbers, event->module.number))
		return;
	module.path = xasprintf("%.*s", BYTES(path));
	if (id.size && id.size < sizeof(module.id.text))
		memcpy(module.id.text, id.data, id.size);
	/* It goes into paths and URLs. */
	module.id.text[strspn(module.id.text, "0123456789abcdef")] = '\0';
	vector_push(&namer->modules, module);
}

static void seek(struct namer *namer, struct stripped *module, int64_t time)
{
	struct symbol_search search = { namer->source.hints.folders, .looks_everywhere = true };
	AUTO_CLOSE int fd = symbol_search_open(&search, WANT_SYMBOLS, module->path, &module->id);
	struct elf_problems faults = { .damage_offset = UNKNOWN };

	module->was_sought = true;
	if (fd >= 0)
		elf_read_symbols(fd, SHT_SYMTAB, READ_LIMIT, &module->symbols, &faults);
	symbol_table_sort(&module->symbols);
	if (module->symbols.symbols.count || !search.folders)
		return;
	event_queue_add_gap_as(
		&namer->out, time, GAP_SYMBOLS_MISSING, 1,
		"the names in stripped binaries for which --symbols has no whole file, such as %s, "
		"with build id %s",
		module->path, module->id.text[0] ? module->id.text : "none");
}

static void name_frame(struct namer *namer, struct event *event)
{
	uint32_t index = id_map_find(&namer->numbers, event->frame.module);

	if (index == NO_ID || !is_known(event->frame.address) || event->frame.is_offset == 1)
		return;
	struct stripped *module = &namer->modules.items[index];

	if (!module->was_sought)
		seek(namer, module, event->time);
	const char *symbol = symbol_table_find(&module->symbols, (uint64_t)event->frame.address);

	if (!symbol)
		return;
	namer->text.size = 0;
	demangle_append(&namer->text, symbol);
	buffer_append_byte(&namer->text, '\0');
	event->text = buffer_bytes(&namer->text);
}

static struct error *read_batch(struct source *source, struct batch *batch)
{
	struct namer *namer = CONTAINER_OF(source, struct namer, source);
	struct error *error = namer->recording->read(namer->recording, batch);

	for (size_t i = 0; !error && i < batch->count; i++) {
		struct event event = batch->events[i];

		if (event.kind == EVENT_MODULE)
			add_module(namer, &event);
		else if (event.kind == EVENT_FRAME)
			name_frame(namer, &event);
		event_queue_add(&namer->out, &event);
	}
	*batch = event_queue_take(&namer->out);
	return error;
}

static void destroy(struct source *source)
{
	struct namer *namer = CONTAINER_OF(source, struct namer, source);

	source_destroy(namer->recording);
	id_map_deinit(&namer->numbers);
	vector_for_each(module, &namer->modules) {
		free(module->path);
		symbol_table_deinit(&module->symbols);
	}
	vector_deinit(&namer->modules);
	event_queue_deinit(&namer->out);
	buffer_deinit(&namer->text);
	free(namer);
}

struct source *source_with_symbols(struct source *source, struct symbol_hints hints)
{
	source->hints = hints;
	/* An importer finds its own symbols. */
	if (strcmp(source->format, "longpole") != 0 ||
	    (!hints.folders && !*(getenv("DEBUGINFOD_URLS") ?: "")))
		return source;
	struct namer *namer = xcalloc(1, sizeof(*namer));

	namer->source = *source;
	namer->source.read = read_batch;
	namer->source.destroy = destroy;
	namer->recording = source;
	return &namer->source;
}
