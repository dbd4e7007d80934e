#include "model/frame_kind.h"

const struct frame_kind_info frame_kinds[FRAME_KIND_END] = {
	[FRAME_THREAD] = { "thread", "", "" },
	[FRAME_NATIVE] = { "native", "", "" },
	[FRAME_KERNEL] = { "kernel", "", "" },
	[FRAME_JIT] = { "jit", "", "" },
#define RUNTIME(constant, id, name, package_file)        \
	[FRAME_##constant] = { #id,                      \
			       name,                     \
			       package_file,             \
			       GAP_##constant##_VERSION, \
			       GAP_##constant##_DENIED,  \
			       GAP_##constant##_MISSED },
#include "model/runtimes.def"
#undef RUNTIME
};
