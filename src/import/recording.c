/* longpole's own recordings, as one of the formats that are read. */
#include "import/importer.h"
#include "store/reader.h"

const struct importer recording_importer = {
	.name = "a longpole recording",
	.recognises = reader_recognises,
	.create = reader_create,
};
