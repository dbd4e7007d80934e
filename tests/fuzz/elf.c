/* A binary that a job has mapped, put to each use that a sample in it would have. */
#include "fuzz.h"

#include "base/bytes.h"
#include "base/io/file.h"
#include "base/units.h"
#include "runtimes/runtime.h"
#include "symbols/demangle.h"
#include "symbols/elf/excerpt.h"
#include "symbols/symbolize.h"

#define MOST_FUNCTIONS 32
#define FUNCTION_SIZE 48
#define MOST_ATTEMPTS 32
#define STACK_ADDRESS 0x7000

static void unwind(const struct binary *binary, const struct cpu_family *family, uint64_t address,
		   struct bytes stack)
{
	struct unwind_rule rule = binary_rule_at(binary, family, address);
	struct unwinding unwinding = { family, { .known = UINT64_MAX }, stack, STACK_ADDRESS };

	for (int i = 0; i < MOST_REGISTERS; i++)
		unwinding.registers.values[i] = STACK_ADDRESS;
	/* Only a signal's frame may lead down the stack. */
	if (unwinding_step(&unwinding, &rule) && rule.kind != RULE_SIGNAL)
		REQUIRE(unwinding.registers.values[family->sp] >= STACK_ADDRESS);
}

/* Credit comes a little at a time, so that each reader has to stop and go on. */
static void symbolize(struct symbolizer *symbolizer, struct binary *binary, uint64_t address)
{
	for (int i = 0; i < MOST_ATTEMPTS; i++) {
		if (symbolize_address(symbolizer, binary, address, true) != SOURCE_DEFERRED)
			break;
		symbolizer->credit_ns += 10 * MICROSECOND;
	}
	REQUIRE(symbolizer->frames.count && symbolizer->frames.count <= DEEPEST_INLINING);
	vector_for_each(frame, &symbolizer->frames) {
		text_hash(frame->function);
		text_hash(frame->file);
	}
}

static void visit_function(struct binary *binary, uint64_t start, struct bytes stack)
{
	AUTO(symbolizer_deinit) struct symbolizer symbolizer = { .read_limit = MIB };
	static const struct cpu_family *const families[] = { &cpu_x86_64, &cpu_i386, &cpu_aarch64 };

	for (uint64_t at = 0; at < FUNCTION_SIZE; at += 1 + at / 2) {
		REQUIRE(binary_function_start(binary, start + at) <= start + at);
		symbolize(&symbolizer, binary, start + at);
		for (size_t i = 0; i < ARRAY_SIZE(families); i++)
			unwind(binary, families[i], start + at, stack);
	}
}

static void take_excerpt(int fd)
{
	AUTO(elf_file_deinit) struct elf_file file;
	int64_t room = MIB;

	if (elf_file_init(&file, fd))
		close(elf_excerpt(&file, fd, runtime_code_table_in(&file), &room));
}

void fuzz_elf(struct bytes input)
{
	struct binary *binary = binary_create(BINARY_FILE, bytes_of("fuzzed"), 1);
	const struct symbol_table *table = &binary->symbols;
	AUTO(buffer_deinit) struct buffer names = { 0 };
	uint64_t address;

	binary->fd = file_open_regular(scratch_with(input), 0);
	take_excerpt(binary->fd);
	binary_read(binary, &(struct symbol_search){ 0 }, MIB, runtime_code_table_in);
	for (size_t i = 0; i < binary->function_starts.count && i < MOST_FUNCTIONS; i++)
		visit_function(binary, binary->function_starts.items[i], input);
	if (elf_file_address_at(&binary->file, input_choice(input.size + 1), &address))
		visit_function(binary, address, input);
	for (size_t i = 0; i < table->symbols.count && i < MOST_FUNCTIONS; i++) {
		demangle_append(&names,
				symbol_table_find(table, table->symbols.items[i].start) ?: "");
		if (binary->code_table)
			visit_function(binary, table->symbols.items[i].start, input);
	}
	binary_release(binary);
}
