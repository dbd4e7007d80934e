#include "runtimes/node/layout.h"

#include <stdio.h>

#define NONE (-1)

/* These have no constant in some version, or one whose name keeps changing. */
static const struct known_version {
	struct node_version version;
	struct node_layout layout;
} known_versions[] = {
	{ { 10, 2 }, /* Node 18 */
	  { .shared = { .name = 16, .script = 32 },
	    .scope = { .flags = 12, .start = NONE },
	    .code = { 16, 24, .flags = 48, .size = 40, .start = NONE, .inline_start = 128 },
	    .kind.regexp = 3,
	    .last_script_id = 0x1970,
	    .deopt = { .literals = 2, .id = 5, .shared = 6, .inlinings = 7 } } },
	{ { 11, 3 }, /* Node 20 */
	  { .shared = { .name = 16, .script = 32 },
	    .scope = { .flags = 12, .start = NONE },
	    .code = { 16, 24, .flags = 48, .size = 56, .start = 40 },
	    .kind.regexp = 3,
	    .last_script_id = 0x1bb0,
	    .deopt = { .literals = 2, .id = 5, .shared = 6, .inlinings = 7 } } },
	{ { 12, 4 }, /* Node 22 */
	  { .shared = { .name = 16, .script = 32 },
	    .scope = { .flags = 12, .start = NONE },
	    .code = { 8, 16, .flags = 48, .size = 52, .start = 40 },
	    .kind.regexp = 3,
	    .last_script_id = 0x1d10,
	    .deopt = { .literals = 2, .id = 5, .shared = 6, .inlinings = 7 } } },
	{ { 13, 6 }, /* Node 24 */
	  { .shared = { .name = 24, .script = 40 },
	    .scope = { .flags = 8, .start = 32 },
	    .code = { 8, 16, .flags = 52, .size = 56, .start = 40 },
	    .kind.regexp = 3,
	    .last_script_id = 0x25e0,
	    .deopt = { .literals = 3, .id = 6, .shared = 7, .inlinings = 8 } } },
	{ { 14, 6 }, /* Node 26 */
	  { .shared = { .name = 24, .script = 40 },
	    .scope = { .flags = 8, .start = 32 },
	    .code = { 8, 16, .flags = 52, .size = 56, .start = 40 },
	    .kind.regexp = 4,
	    .last_script_id = 0x2690,
	    .deopt = { .literals = 3, .id = 6, .shared = 7, .inlinings = 8 },
	    .has_breakable_bit = true } },
};

#define AT(field) offsetof(struct node_layout, field)

/* Names are without their "v8dbg_". */
static const struct constant {
	const char *name;
	size_t at;
	bool is_optional;
} constants[] = {
	{ "type_Map__MAP_TYPE", AT(type.map) },
	{ "type_JSFunction__JS_FUNCTION_TYPE", AT(type.function) },
	{ "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", AT(type.shared) },
	{ "type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE", AT(type.wrapper),
	  true },
	{ "type_ScopeInfo__SCOPE_INFO_TYPE", AT(type.scope) },
	{ "type_Script__SCRIPT_TYPE", AT(type.script) },
	{ "type_BytecodeArray__BYTECODE_ARRAY_TYPE", AT(type.bytecode) },
	{ "type_Code__CODE_TYPE", AT(type.code) },
	{ "type_InstructionStream__INSTRUCTION_STREAM_TYPE", AT(type.stream), true },
	{ "type_DebugInfo__DEBUG_INFO_TYPE", AT(type.debug_info) },
	{ "type_ByteArray__BYTE_ARRAY_TYPE", AT(type.bytes) },
	{ "type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE", AT(type.trusted_bytes), true },
	{ "class_JSFunction__shared__SharedFunctionInfo", AT(function_shared) },
	{ "class_SharedFunctionInfo__flags__int", AT(shared.flags) },
	{ "scopeinfo_idx_first_vars", AT(scope.variables) },
	{ "CodeKindBaseline", AT(kind.baseline) },
	{ "frametype_EntryFrame", AT(frame.entry) },
	{ "frametype_ConstructEntryFrame", AT(frame.construct_entry) },
	{ "frametype_WasmFrame", AT(frame.wasm) },
};

int32_t node_exported_number(const struct loaded_elf *elf, const char *name)
{
	uint64_t offset = loaded_elf_symbol(elf, name);
	int32_t number;

	return offset && remote_memory_read(elf->memory, elf->start + offset, &number,
					    sizeof(number))
		       ? number
		       : NONE;
}

static int32_t read_constant(const struct loaded_elf *elf, const char *name)
{
	char symbol[LONGEST_LOADED_SYMBOL + 1];

	snprintf(symbol, sizeof(symbol), "v8dbg_%s", name);
	return node_exported_number(elf, symbol);
}

bool node_layout_init(struct node_layout *layout, struct node_version version)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_versions); i++) {
		if (known_versions[i].version.major == version.major &&
		    known_versions[i].version.minor == version.minor) {
			*layout = known_versions[i].layout;
			return true;
		}
	}
	return false;
}

/* Whether the build agrees with what is taken for granted. Compressed pointers do not. */
static bool is_as_assumed(const struct node_layout *layout, const struct loaded_elf *elf)
{
	const struct {
		const char *name;
		int32_t value;
		bool is_optional;
	} assumptions[] = {
		{ "TaggedSize", 8 },
		{ "SmiShiftSize", 31 },
		{ "off_fp_function", -16 },
		{ "off_fp_bytecode_array", -32 },
		{ "class_Map__instance_type__uint16_t", MAP_INSTANCE_TYPE },
		{ "class_FixedArray__data__uintptr_t", ARRAY_DATA },
		{ "class_String__length__int32_t", STRING_LENGTH },
		{ "class_Script__name__Object", SCRIPT_NAME },
		{ "class_Script__line_ends__Object", SCRIPT_ID - 8 },
		{ "class_SharedFunctionInfo__length__uint16_t", layout->shared.script + 8 },
		{ "class_Code__flags__uint32_t", layout->code.flags, true },
		{ "class_Code__instruction_size__int", layout->code.size, true },
		{ "class_Code__instruction_start__Address", layout->code.start, true },
		{ "class_Code__instruction_start__uintptr_t", layout->code.inline_start, true },
		{ "DeoptimizationDataLiteralArrayIndex", layout->deopt.literals, true },
		{ "DeoptimizationDataOptimizationIdIndex", layout->deopt.id, true },
		{ "DeoptimizationDataInliningPositionsIndex", layout->deopt.inlinings, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(assumptions); i++) {
		int32_t value = read_constant(elf, assumptions[i].name);

		if (value != assumptions[i].value && !(value == NONE && assumptions[i].is_optional))
			return false;
	}
	return true;
}

bool node_layout_complete(struct node_layout *layout, const struct loaded_elf *elf)
{
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		int32_t value = read_constant(elf, constants[i].name);

		if ((value <= 0 || value > UINT16_MAX) &&
		    !(value == NONE && constants[i].is_optional))
			return false;
		memcpy((char *)layout + constants[i].at, &value, sizeof(value));
	}
	/* Instructions used to be part of their Code. */
	if (layout->code.start == NONE)
		layout->type.stream = layout->type.code;
	return layout->type.stream != NONE && is_as_assumed(layout, elf);
}
