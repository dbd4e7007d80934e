#include "agent/window/kernel_symbols.h"

#include <fcntl.h>
#include <malloc.h>

#include "base/bytes.h"
#include "base/io/file.h"
#include "base/units.h"
#include "symbols/kallsyms.h"

/* Nothing cheap tells that a BPF program was loaded. */
#define LIFETIME (600 * SECOND)

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
	symbol_table_deinit(&symbols->table);
	error_destroy(symbols->failure);
}

/* Of each module's name and address. The count of its users, between them, keeps changing. */
static uint64_t hash_modules(void)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	uint64_t hash = 0;

	file_read_at(AT_FDCWD, "/proc/modules", &text);
	for (struct bytes lines = buffer_bytes(&text); lines.size;) {
		struct bytes line = text_take_until(&lines, '\n');

		hash += text_hash(text_take_until(&line, ' '));
		while (line.size && !text_starts_with(line, "0x"))
			text_take_until(&line, ' ');
		hash += text_hash(line);
	}
	return hash;
}

void kernel_symbols_refresh(struct kernel_symbols *symbols, int64_t now_ns)
{
	uint64_t modules_hash = hash_modules();
	struct kallsyms kallsyms = { 0 };

	if (now_ns < symbols->stale_ns && modules_hash == symbols->modules_hash)
		return;
	kernel_symbols_deinit(symbols);
	struct error *failure = kallsyms_read(KALLSYMS_PATH, &kallsyms);

	if (failure)
		symbol_table_deinit(&kallsyms.table);
	*symbols =
		(struct kernel_symbols){ kallsyms.table, failure, modules_hash, now_ns + LIFETIME };
	malloc_trim(0);
}
