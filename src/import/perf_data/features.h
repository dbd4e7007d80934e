/* The optional sections of a perf.data. */
#pragma once

#include "import/perf_data/file.h"

enum {
	FEATURE_BUILD_ID = 2,
	FEATURE_ARCH = 6,
	FEATURE_EVENT_DESC = 12,
	FEATURE_DIR_FORMAT = 24,
};

static inline bool perf_feature_is_wanted(int feature)
{
	return feature == FEATURE_BUILD_ID || feature == FEATURE_ARCH ||
	       feature == FEATURE_EVENT_DESC;
}

/* False if it is malformed. Reading one twice does no harm. */
bool perf_feature_read(struct perf_file *file, uint64_t feature, struct bytes content);
