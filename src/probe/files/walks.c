/* The functions for which libc lists folders itself, by calls that we cannot wrap. */
#include "probe/files/files.h"

#ifdef __x86_64__
#define SINCE(minor) "@GLIBC_2." minor
#else
#define SINCE(minor) "@GLIBC_2.17"
#endif

#define GLOB_USES_CALLERS_FUNCTIONS (1 << 9) /* GLOB_ALTDIRFUNC */

/* For one that goes through a whole tree. The call itself is not timed. */
static int64_t begin_walk(void)
{
	if (timing_begin())
		files_report(USE_UNSEEN, 0);
	return 0;
}

static int64_t begin_glob(int flags)
{
	return flags & GLOB_USES_CALLERS_FUNCTIONS ? 0 : timing_begin();
}

#define VERSIONED(version, type, name, ...) \
	DEFINE_TIMED(type, name, __VA_ARGS__) EXPORT_VERSION(name, new, version)

/* Also for a caller of its first version. In an old glibc that is the only one. */
#define TWO_VERSIONS(version, name, parameters, arguments, begin, ...)                                                    \
	VERSIONED(version, int, name, parameters, arguments, begin, __VA_ARGS__)                                          \
	static __attribute__((used)) int wrapped_old_##name parameters                                                    \
	{                                                                                                                 \
		static void *found;                                                                                       \
		__typeof__(&timed_##name) next = found = found ?: next_old_definition(#name) ?: next_find(&found, #name); \
		int64_t began_ns = begin;                                                                                 \
		int result = next arguments;                                                                              \
                                                                                                                          \
		if (began_ns)                                                                                             \
			__VA_ARGS__;                                                                                      \
		return result;                                                                                            \
	}                                                                                                                 \
	EXPORT_VERSIONED_ENTRY(#name, "old", SINCE("2.5"), "wrapped_old_" #name)

#ifdef __x86_64__
#define NFTW(...) TWO_VERSIONS(SINCE("3.3"), __VA_ARGS__)
#else
#define NFTW(...) VERSIONED(SINCE("3.3"), int, __VA_ARGS__)
#endif

/* clang-format off */
#define WALKS_WITH_OFFSETS(bits, fts_version) \
	TWO_VERSIONS("@GLIBC_2.27", glob##bits, \
		     (const char *pattern, int flags, void *on_error, void *names), \
		     (pattern, flags, on_error, names), begin_glob(flags), \
		     (result < 0 ? (void)0 : files_note_glob(pattern))) \
	NFTW(nftw##bits, (const char *path, void *visit, int depth, int flags), \
	     (path, visit, depth, flags), begin_walk(), (void)0) \
	VERSIONED(SINCE("2.5"), int, ftw##bits, (const char *path, void *visit, int depth), \
		  (path, visit, depth), begin_walk(), (void)0) \
	VERSIONED(fts_version, void *, fts##bits##_open, (void *paths, int flags, void *order), \
		  (paths, flags, order), begin_walk(), (void)0) \
	VERSIONED(SINCE("15"), int, scandirat##bits, \
		  (int folder, const char *path, void *names, void *filter, void *order), \
		  (folder, path, names, filter, order), timing_begin(), \
		  if (result >= 0) files_note_listing((struct place){ folder, path }))
WALKS_WITH_OFFSETS(, SINCE("2.5"))
WALKS_WITH_OFFSETS(64, "@GLIBC_2.23")
/* clang-format on */
