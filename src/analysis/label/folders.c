#include "analysis/label/folders.h"

#include <ctype.h>

#include "analysis/diff/stable_names.h"
#include "analysis/label/words.h"
#include "base/path.h"
#include "privacy/marked_text.h"
#include "privacy/mask.h"
#include "privacy/words.h"

#define SHORTEST_TEMPORARY 6 /* as mkdtemp() makes */

/* Goes from the path in `out` along another. Links are unknown, so ".." undoes a part. */
static void walk(struct buffer *out, struct bytes path)
{
	if (text_starts_with(path, "/"))
		out->size = 0;
	while (path.size) {
		struct bytes part = text_take_until(&path, '/');

		if (text_equals(part, "..")) {
			while (out->size && out->data[--out->size] != '/')
				;
		} else if (part.size && !text_equals(part, ".")) {
			buffer_append_byte(out, '/');
			buffer_append(out, part.data, part.size);
		}
	}
}

/* The size of the whole parts that two paths start with. */
static size_t shared_start(struct bytes a, struct bytes b)
{
	size_t shared = 0;

	for (size_t i = 0;; i++) {
		if ((i == a.size || a.data[i] == '/') && (i == b.size || b.data[i] == '/'))
			shared = i;
		if (i == a.size || i == b.size || a.data[i] != b.data[i])
			return shared;
	}
}

static bool is_made_up(struct bytes part, struct bytes above)
{
	AUTO(buffer_deinit) struct buffer stable = { 0 };
	bool is_plain = true;

	for (size_t i = 0; i < part.size; i++) {
		uint8_t character = (uint8_t)part.data[i];

		if (isascii(character) && !isalnum(character) && !is_in(part.data[i], "_-.+~@ "))
			return true;
		is_plain &= !isdigit(character) && !isupper(character);
	}
	if (!is_plain && part.size >= SHORTEST_TEMPORARY && text_is_one_of(above, "tmp shm"))
		return true;
	name_append_stable(&stable, part, &(struct live_pids){ 0 });
	return !text_same(buffer_bytes(&stable), part) || label_word_is_random(part) ||
	       text_contains(part, MASK);
}

void folder_append_from_job(struct buffer *out, struct bytes job, struct bytes directory,
			    struct bytes folder)
{
	AUTO(buffer_deinit) struct buffer from = { 0 };
	AUTO(buffer_deinit) struct buffer to = { 0 };
	size_t start = out->size;

	walk(&from, job);
	walk(&to, directory.size ? directory : job);
	walk(&to, folder);
	struct bytes whole = bytes_of(buffer_string(&to));
	size_t shared = shared_start(buffer_bytes(&from), whole);
	struct bytes above = text_basename((struct bytes){ whole.data, shared });

	for (size_t i = shared; i < from.size; i++)
		if (from.data[i] == '/')
			buffer_append_string(out, "/..");
	for (struct bytes rest = text_after(whole, shared + (shared < whole.size)); rest.size;) {
		struct bytes part = label_word_without_hash(text_take_until(&rest, '/'));

		if (is_made_up(part, above)) {
			out->size = start;
			part = bytes_of("*");
		}
		buffer_append_byte(out, '/');
		buffer_append(out, part.data, part.size);
		above = part;
	}
}

static int by_path_backwards(const void *left, const void *right)
{
	return path_compare_backwards(((const struct folder *)left)->path,
				      ((const struct folder *)right)->path);
}

/* The whole parts that reach beyond the last `shared` bytes, but not into the first `common`. */
static struct bytes tail_of(struct bytes path, size_t shared, size_t common)
{
	size_t start = path.size - shared;

	while (start > common && path.data[--start] != '/')
		;
	start = start > common ? start : common;
	return text_after(path, start + (start < path.size));
}

void folders_tell_apart(struct folder *folders, size_t count)
{
	size_t common = folders->path.size, before = 0;

	/* In this order, the one that ends most like another is next to it. */
	qsort(folders, count, sizeof(*folders), by_path_backwards);
	for (size_t i = 0; i < count; i++) {
		size_t shared = shared_start(folders->path, folders[i].path);

		common = shared < common ? shared : common;
	}
	for (size_t first = 0, end = 0; first < count; first = end) {
		struct bytes path = folders[first].path;

		while (end < count && text_same(folders[end].path, path))
			end++;
		size_t after = end < count ? path_shared_end(path, folders[end].path) : 0;

		for (size_t i = first; i < end; i++)
			folders[i].tail = tail_of(path, before > after ? before : after, common);
		before = after;
	}
}
