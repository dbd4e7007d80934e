/* Whether a play can depend on its hosts keeping in step, as they do under `linear`. */
#pragma once

#include "analysis/spans/spans.h"

/* True unless the recording shows that nothing in it does. */
bool host_order_may_matter(const struct spans *spans, const struct strings *strings,
			   const struct span *play);
