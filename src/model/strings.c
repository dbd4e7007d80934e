#include "model/strings.h"

#include "base/text.h"

void strings_deinit(struct strings *strings)
{
	buffer_deinit(&strings->text);
	vector_deinit(&strings->ends);
	map_deinit(&strings->by_hash);
}

/* The key that `text` has, or would get. One whose hash is taken uses the next free key. */
static uint64_t key_for(const struct strings *strings, struct bytes text, string_id *id)
{
	uint64_t key = text_hash(text);

	for (; (*id = map_get(&strings->by_hash, key)) != NO_ID; key++)
		if (text_same(strings_get(strings, *id), text))
			break;
	return key;
}

string_id strings_find(const struct strings *strings, struct bytes text)
{
	string_id id;

	key_for(strings, text, &id);
	return id;
}

string_id strings_intern(struct strings *strings, struct bytes text)
{
	string_id id;
	uint64_t key = key_for(strings, text, &id);

	if (id != NO_ID)
		return id;
	buffer_append(&strings->text, text.data, text.size);
	buffer_append_byte(&strings->text, '\0');
	id = (string_id)vector_push(&strings->ends, strings->text.size);
	map_put(&strings->by_hash, key, id);
	return id;
}

string_id strings_intern_unless_empty(struct strings *strings, struct bytes text)
{
	return text.size ? strings_intern(strings, text) : NO_ID;
}

struct bytes strings_get(const struct strings *strings, string_id id)
{
	if (id == NO_ID)
		return (struct bytes){ NULL, 0 };
	size_t start = id ? strings->ends.items[id - 1] : 0;

	return (struct bytes){ strings->text.data + start, strings->ends.items[id] - start - 1 };
}
