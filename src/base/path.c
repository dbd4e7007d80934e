#include "base/path.h"

#include "base/bytes.h"

struct bytes path_tidy(struct buffer *tidy, struct bytes path)
{
	bool is_absolute = text_starts_with(path, "/");
	size_t depth = 0; /* of the folders that ".." can leave */

	tidy->size = 0;
	buffer_reserve(tidy, path.size + 1);
	while (path.size) {
		struct bytes part = text_take_until(&path, '/');
		bool is_up = text_equals(part, "..");

		if (is_up && depth) {
			depth--;
			while (tidy->size && tidy->data[--tidy->size] != '/')
				continue;
		} else if (part.size && !text_equals(part, ".") && !(is_up && is_absolute)) {
			depth += !is_up;
			buffer_append_string(tidy, is_absolute || tidy->size ? "/" : "");
			buffer_append(tidy, part.data, part.size);
		}
	}
	return buffer_bytes(tidy);
}

struct bytes path_below(struct bytes folder, struct bytes path)
{
	bool is_below = folder.size && path.size > folder.size + 1 &&
			!memcmp(path.data, folder.data, folder.size) &&
			path.data[folder.size] == '/';

	return is_below ? text_after(path, folder.size + 1) : path;
}

size_t path_shared_end(struct bytes a, struct bytes b)
{
	size_t size = 0;

	while (size < a.size && size < b.size &&
	       a.data[a.size - 1 - size] == b.data[b.size - 1 - size])
		size++;
	return size;
}

int path_compare_backwards(struct bytes a, struct bytes b)
{
	size_t size = path_shared_end(a, b);

	if (size == a.size || size == b.size)
		return compare64((int64_t)a.size, (int64_t)b.size);
	return a.data[a.size - 1 - size] - b.data[b.size - 1 - size];
}
