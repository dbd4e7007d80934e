/* A short symbol can stand for gigabytes of text, or for hours of work that print nothing. */
#include "symbols/demangle.h"

/* Its main header is kept out, since that declares allocators with the names of ours. */
#define LIBIBERTY_H
#include <ctype.h>
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/bytes.h"
#include "base/system/cpu_limit.h"
#include "base/units.h"

#define LONGEST_NAME 1024
/* Each back-reference of C++ can at most double the work. */
#define HARMLESS_REFERENCES 12
/* Symbols that may be slow share a budget of CPU time, to which each of them adds. */
#define FULL_BUDGET (100 * MILLISECOND)
#define BUDGET_PER_SYMBOL (500 * MICROSECOND)

struct name {
	const char *symbol;
	bool is_demangled;
	size_t size;
	char text[LONGEST_NAME];
	jmp_buf full;
};

static void print(const char *text, size_t size, void *context)
{
	struct name *name = context;
	size_t part = (size_t)min64((int64_t)size, (int64_t)(LONGEST_NAME - name->size));

	if (part) /* an empty name of Rust is NULL */
		memcpy(name->text + name->size, text, part);
	name->size += part;
	/* Only for text that is not ASCII has a demangler allocated, which a jump would leak. */
	for (size_t i = 0; name->size == LONGEST_NAME && i < size; i++)
		if (!isascii(text[i]))
			return;
	if (name->size == LONGEST_NAME)
		longjmp(name->full, 1);
}

static void demangle_with(struct name *name,
			  int (*demangler)(const char *, int, demangle_callbackref, void *))
{
	name->size = 0;
	if (setjmp(name->full))
		name->is_demangled = true;
	else
		name->is_demangled = demangler(name->symbol, DMGL_NO_OPTS, print, name);
}

static void demangle_cxx(void *name)
{
	demangle_with(name, cplus_demangle_v3_callback);
}

/* Spoils what may bind over 63 lifetimes, as "FG10_" does. Within a name, that changes a letter. */
static bool spoil_large_binders(char *symbol)
{
	bool has_any = false;

	for (char *at = symbol; (at = strchr(at + 1, 'G'));) {
		size_t digits = 0;

		while (isalnum((uint8_t)at[1 + digits]))
			digits++;
		if (strchr("DF", at[-1]) && digits > 1 && at[1 + digits] == '_') {
			*at = 'Z';
			has_any = true;
		}
	}
	return has_any;
}

/* This demangler counts through each lifetime. It allocates, and so cannot be cut short. */
static void demangle_rust(struct name *name)
{
	AUTO_FREE char *spoilt = xstrdup(name->symbol);
	struct name trial = { spoilt, .is_demangled = true };

	if (spoil_large_binders(spoilt))
		demangle_with(&trial, rust_demangle_callback);
	if (trial.is_demangled)
		demangle_with(name, rust_demangle_callback);
}

static bool has_many_references(const char *symbol)
{
	int count = 0;

	for (; *symbol; symbol++)
		count += *symbol == 'S' || *symbol == 'T';
	return count > HARMLESS_REFERENCES;
}

static void demangle_within_budget(struct name *name, bool is_rust)
{
	static int64_t budget_ns = FULL_BUDGET;
	int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	budget_ns = min64(budget_ns + BUDGET_PER_SYMBOL, FULL_BUDGET);
	if (budget_ns <= 0)
		return;
	if (is_rust)
		demangle_rust(name);
	else
		cpu_limit_call(budget_ns, demangle_cxx, name);
	budget_ns -= clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

static void demangle(struct name *name)
{
	if (text_starts_with(bytes_of(name->symbol), "_R")) {
		demangle_within_budget(name, true);
		return;
	}
	/* Rust's older symbols have no references, and are also valid C++. */
	demangle_with(name, rust_demangle_callback);
	if (name->is_demangled)
		return;
	if (has_many_references(name->symbol))
		demangle_within_budget(name, false);
	else
		demangle_cxx(name);
}

void demangle_append(struct buffer *out, const char *symbol)
{
	struct name name = { symbol };

	demangle(&name);
	if (name.is_demangled)
		buffer_append(out, name.text, name.size);
	else
		buffer_append(out, symbol, strnlen(symbol, LONGEST_NAME));
}
