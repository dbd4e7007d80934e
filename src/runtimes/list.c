/* The list of runtimes. It is alone in this file, so that a test can link a list of its own. */
#include "runtimes/runtime.h"

#define RUNTIME(constant, id, ...) extern const struct runtime id##_runtime;
#include "model/runtimes.def"
#undef RUNTIME

const struct runtime *const runtimes[] = {
#define RUNTIME(constant, id, ...) &id##_runtime,
#include "model/runtimes.def"
#undef RUNTIME
	NULL,
};
