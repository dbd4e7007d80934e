/* longpole's own recordings, as one of the formats that are read. */
#include "import/filters/remote/join.h"
#include "import/importer.h"
#include "store/reader.h"

static struct error *create(struct input *input, struct source **result)
{
	struct error *error = reader_create(input, result);

	if (!error)
		*result = source_with_remote_commands(*result);
	return error;
}

const struct importer recording_importer = {
	.name = "a longpole recording",
	.recognises = reader_recognises,
	.create = create,
};
