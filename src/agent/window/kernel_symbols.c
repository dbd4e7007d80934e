#include "agent/window/kernel_symbols.h"

#include <fcntl.h>
#include <malloc.h>

#include "base/bytes.h"
#include "base/io/file.h"
#include "base/units.h"
#include "symbols/kallsyms.h"

/* Nothing cheap tells that a BPF program was loaded. */
#define LIFE (600 * SECOND)

void kernel_names_deinit(struct kernel_names *names)
{
	symbol_table_deinit(&names->table);
	error_destroy(names->failure);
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

void kernel_names_refresh(struct kernel_names *names, int64_t now_ns)
{
	uint64_t modules_hash = hash_modules();
	struct kallsyms kallsyms = { 0 };

	if (now_ns < names->stale_ns && modules_hash == names->modules_hash)
		return;
	kernel_names_deinit(names);
	struct error *failure = kallsyms_read(KALLSYMS_PATH, &kallsyms);

	if (failure)
		symbol_table_deinit(&kallsyms.table);
	*names = (struct kernel_names){ kallsyms.table, failure, modules_hash, now_ns + LIFE };
	malloc_trim(0);
}
