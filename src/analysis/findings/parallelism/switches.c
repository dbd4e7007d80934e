#include "analysis/findings/parallelism/switches.h"

#include "analysis/findings/subtrees.h"
#include "base/patterns.h"
#include "base/text.h"

static const struct {
	const char *commands;
	const char *remedy;
	const char *unless; /* one of its arguments is among these */
} switches[] = {
	{ "xz lzma", "Give it `-T0`, which uses every core.",
	  "-d -dc -cd --decompress -T* --threads*" },
	{ "zstd", "Give it `-T0`, which uses every core.",
	  "-d -dc -cd --decompress -T* --threads*" },
	{ "gzip", "Use `pigz`, which writes the same format on every core.",
	  "-d -dc -cd --decompress" },
	{ "bzip2 bunzip2 bzcat", "Use `lbzip2`, which handles the same format on every core." },
	{ "sort",
	  "Give it `--parallel` and a large `-S`; `LC_ALL=C` is faster still, if the order of "
	  "bytes will do." },
	{ "ld ld.bfd *-ld", "Link with `-fuse-ld=lld` or `-fuse-ld=mold`, which use every core." },
	{ "lto1*", "Link with `-flto=auto`, which uses every core." },
	{ "sphinx-build", "Give it `-j auto`.", "-j*" },
	{ "pylint", "Give it `-j0`, which uses every core.", "-j* --jobs*" },
	{ "cppcheck", "Give it `-j$(nproc)`.", "-j*" },
	{ "clang-tidy*", "Use `run-clang-tidy`, which checks files side by side." },
	{ "pg_dump pg_restore", "Use the directory format, with `--jobs`.", "-j* --jobs*" },
};

const char *switch_of(const struct report *report, struct program program)
{
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++) {
		struct bytes argv = strings_get(&report->strings, program.argv), word;

		if (!command_matches(report, program.command, switches[i].commands))
			continue;
		while (text_take_item(&argv, &word))
			if (patterns_match(switches[i].unless, word) && !text_equals(word, "-T1"))
				return NULL;
		return switches[i].remedy;
	}
	return NULL;
}
