#include "analysis/label/labeller.h"

#include "analysis/label/folders.h"
#include "analysis/label/label.h"
#include "base/hash.h"
#include "privacy/marked_text.h"

/* A label before it is told from others. Programs that name the same paths share one. */
struct draft {
	struct program_name name;
	const struct tool *tool;
	uint32_t first_site, site_count;
	bool lacks_name;
};

/* A mention in a draft. Its own strings are in the labeller's `paths`. */
struct site {
	string_id label;
	uint32_t at;
	string_id directory;
	string_id folder; /* as it was given; after resolve(), from the job's folder */
	string_id tail;
	bool is_directory;
};

struct labeller {
	const struct labelling *labelling;
	struct label label;
	VECTOR(struct draft) drafts;
	VECTOR(struct site) sites;
	struct map draft_by_hash;
	struct strings paths;
	struct map path_by_directory;
	string_id job_folder;
	struct buffer text;
};

static void labeller_deinit(struct labeller *labeller)
{
	label_deinit(&labeller->label);
	vector_deinit(&labeller->drafts);
	vector_deinit(&labeller->sites);
	map_deinit(&labeller->draft_by_hash);
	strings_deinit(&labeller->paths);
	map_deinit(&labeller->path_by_directory);
	buffer_deinit(&labeller->text);
}

static struct bytes text_of(const struct labeller *labeller, program_id id, string_id string)
{
	const struct labelling *labelling = labeller->labelling;
	struct bytes text = strings_get(labelling->tree->strings, string);

	return labelling->filter ? labelling->filter(labelling->context, id, text) : text;
}

static string_id directory_of(struct labeller *labeller, program_id id, process_id process)
{
	string_id cwd = labeller->labelling->tree->processes.items[process].cwd;

	if (cwd != NO_ID && map_get(&labeller->path_by_directory, cwd) == NO_ID)
		map_put(&labeller->path_by_directory, cwd,
			strings_intern(&labeller->paths, text_of(labeller, id, cwd)));
	return cwd == NO_ID ? NO_ID : map_get(&labeller->path_by_directory, cwd);
}

static void make_label(struct labeller *labeller, program_id id, const struct program *program)
{
	struct label *label = &labeller->label;

	label_make(label, text_of(labeller, id, program->argv));
	if (label->command.size)
		return;
	struct bytes name = text_of(labeller, id, program->name);

	name = name.size ? name : bytes_of("(unknown)");
	label->text.size = label->mentions.count = 0;
	buffer_append(&label->text, name.data, name.size);
	buffer_append(&label->command, name.data, name.size);
}

static uint32_t draft_for(struct labeller *labeller, program_id id)
{
	struct program program = programs_get(labeller->labelling->tree, id);
	struct strings *strings = labeller->labelling->strings;
	const struct label *label = &labeller->label;

	make_label(labeller, id, &program);
	struct draft draft = { { strings_intern(strings, buffer_bytes(&label->text)),
				 strings_intern(strings, buffer_bytes(&label->command)) },
			       label->tool,
			       (uint32_t)labeller->sites.count,
			       (uint32_t)label->mentions.count,
			       label->lacks_name };
	string_id directory =
		draft.site_count ? directory_of(labeller, id, program.process) : NO_ID;
	const uint64_t parts[] = { text_hash(buffer_bytes(&label->folders)),
				   draft.name.label,
				   draft.name.command,
				   directory,
				   draft.site_count,
				   draft.lacks_name };
	uint64_t hash = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		hash = hash_combine(hash, parts[i]);
	if (map_get(&labeller->draft_by_hash, hash) != NO_ID)
		return map_get(&labeller->draft_by_hash, hash);
	vector_for_each(mention, &label->mentions) {
		struct bytes folder = { label->folders.data, mention->folder_end };

		if (folder.size)
			folder = text_after(folder, mention->folder_start);
		vector_push(&labeller->sites,
			    (struct site){ draft.name.label, mention->at, directory,
					   strings_intern_unless_empty(&labeller->paths, folder),
					   NO_ID, mention->is_directory });
	}
	map_put(&labeller->draft_by_hash, hash, (uint32_t)labeller->drafts.count);
	return (uint32_t)vector_push(&labeller->drafts, draft);
}

static void resolve(struct labeller *labeller, struct site *site)
{
	struct strings *paths = &labeller->paths;

	labeller->text.size = 0;
	folder_append_from_job(&labeller->text, strings_get(paths, labeller->job_folder),
			       strings_get(paths, site->directory),
			       strings_get(paths, site->folder));
	site->folder = strings_intern(paths, bytes_of(buffer_string(&labeller->text)));
}

/* `next` links the sites that are at one place of one label. */
static void tell_apart(struct labeller *labeller, uint32_t first, const uint32_t *next)
{
	struct site *sites = labeller->sites.items;
	AUTO(strings_deinit) struct strings tails = { 0 };
	VECTOR(struct folder) folders = { 0 };

	for (uint32_t i = first; i != NO_ID; i = next[i])
		resolve(labeller, &sites[i]);
	for (uint32_t i = first; i != NO_ID; i = next[i])
		vector_push(&folders,
			    (struct folder){ strings_get(&labeller->paths, sites[i].folder), i });
	folders_tell_apart(folders.items, folders.count);
	/* A tail lies in `paths`, so it gets there by way of a copy. */
	vector_for_each(folder, &folders)
		sites[folder->owner].tail = strings_intern_unless_empty(&tails, folder->tail);
	for (uint32_t i = first; i != NO_ID; i = next[i])
		sites[i].tail = strings_intern_unless_empty(&labeller->paths,
							    strings_get(&tails, sites[i].tail));
	vector_deinit(&folders);
}

static void choose_tails(struct labeller *labeller)
{
	AUTO(map_deinit) struct map first_by_place = { 0 };
	AUTO_FREE uint32_t *next = ids_create(labeller->sites.count);
	AUTO_FREE bool *is_later = xcalloc(labeller->sites.count, sizeof(bool));

	for (uint32_t i = (uint32_t)labeller->sites.count; i--;) {
		const struct site *site = &labeller->sites.items[i];
		uint64_t place = (uint64_t)site->label << 32 | site->at;

		next[i] = map_get(&first_by_place, place);
		if (next[i] != NO_ID)
			is_later[next[i]] = true;
		map_put(&first_by_place, place, i);
	}
	for (uint32_t i = 0; i < labeller->sites.count; i++)
		if (!is_later[i] && (next[i] != NO_ID || labeller->labelling->identities))
			tell_apart(labeller, i, next);
}

/* Returns its identity. */
static uint64_t add_tails(struct labeller *labeller, struct draft *draft)
{
	struct bytes plain = strings_get(labeller->labelling->strings, draft->name.label);
	uint64_t identity = text_hash(plain);
	size_t done = 0;

	labeller->text.size = 0;
	for (uint32_t i = 0; i < draft->site_count; i++) {
		const struct site *site = &labeller->sites.items[draft->first_site + i];
		struct bytes tail = strings_get(&labeller->paths, site->tail);

		identity = hash_combine(identity,
					text_hash(strings_get(&labeller->paths, site->folder)));
		if (!tail.size || (site->is_directory && text_equals(tail, "*")))
			continue;
		buffer_append(&labeller->text, plain.data + done, site->at - done);
		buffer_printf(&labeller->text,
			      site->is_directory ? LABEL_FOLDER_MARK "%.*s)" : "%.*s/",
			      BYTES(tail));
		done = site->at;
	}
	if (labeller->text.size) {
		buffer_append(&labeller->text, plain.data + done, plain.size - done);
		draft->name.label =
			strings_intern(labeller->labelling->strings, buffer_bytes(&labeller->text));
	}
	return draft->site_count ? identity : 0;
}

/* Its own command, and what follows the command in its starter's label. */
static string_id borrow_name(struct labeller *labeller, struct program_name own,
			     struct program_name starter)
{
	struct strings *strings = labeller->labelling->strings;
	struct bytes label = strings_get(strings, starter.label);
	size_t skipped = strings_get(strings, starter.command).size;

	labeller->text.size = 0;
	buffer_printf(&labeller->text, "%.*s%.*s", BYTES(strings_get(strings, own.command)),
		      BYTES(text_after(label, skipped < label.size ? skipped : label.size)));
	return strings_intern(strings, buffer_bytes(&labeller->text));
}

static string_id add_number(struct labeller *labeller, const struct draft *draft, uint32_t number)
{
	struct strings *strings = labeller->labelling->strings;

	labeller->text.size = 0;
	buffer_printf(&labeller->text, "%.*s %s%u", BYTES(strings_get(strings, draft->name.label)),
		      draft->tool->counter, number);
	return strings_intern(strings, buffer_bytes(&labeller->text));
}

static struct program_name *name_programs(struct labeller *labeller, const uint32_t *drafts)
{
	const struct tree *tree = labeller->labelling->tree;
	struct program_name *names = xcalloc(programs_count(tree), sizeof(*names));
	AUTO(map_deinit) struct map last_numbers = { 0 }; /* by starter */

	programs_for_each(id, tree) {
		const struct draft *draft = &labeller->drafts.items[drafts[id]];
		program_id model = programs_model_of(tree, id);
		bool may_borrow = draft->lacks_name && draft->tool->role == ROLE_COMPILER;
		program_id starter =
			may_borrow || draft->tool->counter
				? programs_starter_of(tree, programs_get(tree, id).process)
				: NO_ID;

		names[id] = model == NO_ID ? draft->name : names[model];
		if (model != NO_ID || starter == NO_ID)
			continue;
		if (draft->tool->counter) {
			uint32_t number = map_get(&last_numbers, starter) + 1; /* NO_ID becomes 0 */

			map_put(&last_numbers, starter, number);
			names[id].label = add_number(labeller, draft, number);
		} else if (labeller->drafts.items[drafts[starter]].tool->role == ROLE_COMPILER) {
			names[id].label = borrow_name(labeller, names[id], names[starter]);
		}
	}
	return names;
}

struct program_name *labelling_run(const struct labelling *labelling)
{
	const struct tree *tree = labelling->tree;
	AUTO(labeller_deinit) struct labeller labeller = { labelling, .job_folder = NO_ID };
	AUTO_FREE uint32_t *drafts = xcalloc(programs_count(tree), sizeof(*drafts));

	programs_for_each(id, tree) {
		/* A long argv is slow to read, and a pool of workers all share one. */
		program_id model = programs_model_of(tree, id);

		if (id == programs_first_of(tree, tree->root))
			labeller.job_folder = directory_of(&labeller, id, tree->root);
		drafts[id] = model == NO_ID ? draft_for(&labeller, id) : drafts[model];
	}
	choose_tails(&labeller);
	AUTO_FREE uint64_t *identities = xcalloc(labeller.drafts.count, sizeof(*identities));

	for (size_t i = 0; i < labeller.drafts.count; i++)
		if (labeller.drafts.items[i].site_count)
			identities[i] = add_tails(&labeller, &labeller.drafts.items[i]);
	for (program_id id = 0; labelling->identities && id < programs_count(tree); id++)
		labelling->identities[id] = identities[drafts[id]];
	return name_programs(&labeller, drafts);
}

struct bytes label_take_directory(struct bytes *label)
{
	const size_t size = strlen(LABEL_FOLDER_MARK);
	const char *open =
		text_ends_with(*label, ")") ? memrchr(label->data, '(', label->size) : NULL;

	if (!open || open == label->data ||
	    !text_starts_with(between(open - 1, end_of(*label)), LABEL_FOLDER_MARK))
		return (struct bytes){ 0 };
	struct bytes directory = between(open - 1 + size, end_of(*label) - 1);

	*label = between(label->data, open - 1);
	return directory;
}

void label_append_plain(struct buffer *out, struct bytes label)
{
	label_take_directory(&label);
	while (label.size) {
		struct bytes name = text_basename(text_take_until(&label, ' '));

		buffer_printf(out, "%.*s%s", BYTES(name), label.size ? " " : "");
	}
}
