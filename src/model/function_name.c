#include "model/function_name.h"

#include "base/bytes.h"

struct bytes name_without_clone_suffix(struct bytes function)
{
	static const char *const marks[] = { " [clone .", ".isra.",	".constprop.",
					     ".part.",	  ".lto_priv.", ".llvm." };
	const size_t rust_hash_size = strlen("::h0123456789abcdef");

	for (size_t i = 0; i < ARRAY_SIZE(marks) && function.size; i++) {
		const char *mark = memmem(function.data, function.size, marks[i], strlen(marks[i]));

		if (mark)
			function.size = (size_t)(mark - function.data);
	}
	function = text_without_suffix(function, ".cold");
	if (function.size > rust_hash_size) {
		struct bytes tail = text_after(function, function.size - rust_hash_size);

		if (text_starts_with(tail, "::h") &&
		    text_count_leading(text_after(tail, 3), "0123456789abcdef") == tail.size - 3)
			function.size -= rust_hash_size;
	}
	return function;
}
