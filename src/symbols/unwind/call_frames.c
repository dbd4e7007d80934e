#include "symbols/unwind/call_frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/containers/map.h"
#include "base/cursor.h"
#include "base/units.h"

#define HIGHEST_REGISTER 255
#define MOST_REMEMBERED_STATES 64
/* libdw replays an entry for each address, and keeps 80 bytes for each byte of an expression. */
#define LONGEST_ENTRY (256 * KIB)
#define LONGEST_EXPRESSION 256
#define ALL_EXPRESSIONS_LIMIT MIB
#define USUAL_POINTER (DW_EH_PE_pcrel | DW_EH_PE_sdata4)
#define HAS_AUGMENTATION 0x100

struct validator {
	struct bytes frames;
	uint64_t address;
	size_t word_size;
	uint64_t expression_bytes;
	struct map pointer_by_cie; /* how its FDEs encode addresses, with HAS_AUGMENTATION */
	uint8_t *fde_bits;	   /* one for each byte of `frames`: whether an FDE starts there */
};

/* A register, a number, a block, or so many bytes. NULL for what compilers do not write. */
static const char *operands_of(uint64_t opcode)
{
	static const char *const operands[DW_CFA_advance_loc] = {
		[DW_CFA_nop] = "",
		[DW_CFA_advance_loc1] = "1",
		[DW_CFA_advance_loc2] = "2",
		[DW_CFA_advance_loc4] = "4",
		[DW_CFA_offset_extended] = "rn",
		[DW_CFA_restore_extended] = "r",
		[DW_CFA_undefined] = "r",
		[DW_CFA_same_value] = "r",
		[DW_CFA_register] = "rr",
		[DW_CFA_remember_state] = "",
		[DW_CFA_restore_state] = "",
		[DW_CFA_def_cfa] = "rn",
		[DW_CFA_def_cfa_register] = "r",
		[DW_CFA_def_cfa_offset] = "n",
		[DW_CFA_def_cfa_expression] = "b",
		[DW_CFA_expression] = "rb",
		[DW_CFA_offset_extended_sf] = "rn",
		[DW_CFA_def_cfa_sf] = "rn",
		[DW_CFA_def_cfa_offset_sf] = "n",
		[DW_CFA_val_offset] = "rn",
		[DW_CFA_val_offset_sf] = "rn",
		[DW_CFA_val_expression] = "rb",
		[DW_CFA_GNU_window_save] = "",
		[DW_CFA_GNU_args_size] = "n",
		[DW_CFA_GNU_negative_offset_extended] = "rn",
	};

	if (opcode < DW_CFA_advance_loc)
		return operands[opcode];
	return (opcode & DW_CFA_restore) == DW_CFA_offset ? "n" : "";
}

static bool are_within_limits(struct validator *validator, struct cursor instructions)
{
	if (instructions.left > LONGEST_ENTRY)
		return false;
	for (int remembered = 0; instructions.left;) {
		uint64_t opcode = cursor_le(&instructions, 1);
		const char *operand = operands_of(opcode);

		remembered += (opcode == DW_CFA_remember_state) -
			      (opcode == DW_CFA_restore_state && remembered);
		if (!operand || remembered > MOST_REMEMBERED_STATES)
			return false;
		for (; *operand; operand++) {
			uint64_t number = *operand > '9' ? cursor_varint(&instructions)
							 : (uint64_t)(*operand - '0');

			if ((*operand == 'r' && number > HIGHEST_REGISTER) ||
			    (*operand == 'b' && number > LONGEST_EXPRESSION))
				return false;
			validator->expression_bytes += *operand == 'b' ? number : 0;
			if (*operand != 'r' && *operand != 'n')
				cursor_bytes(&instructions, number);
		}
	}
	return !instructions.failed && validator->expression_bytes <= ALL_EXPRESSIONS_LIMIT;
}

static struct cursor cursor_between(const uint8_t *start, const uint8_t *end)
{
	return (struct cursor){ start, end > start ? (size_t)(end - start) : 0 };
}

static uint64_t take_pointer(const struct validator *validator, struct cursor *cursor,
			     uint64_t encoding)
{
	uint64_t own_address =
		validator->address + (uint64_t)((const char *)cursor->at - validator->frames.data);
	uint64_t form = encoding & 0x7, base = encoding & 0x70;
	uint64_t value = cursor_le(cursor, form == DW_EH_PE_udata4   ? 4
					   : form == DW_EH_PE_udata8 ? 8
								     : validator->word_size);

	cursor->failed |= (form && form != DW_EH_PE_udata4 && form != DW_EH_PE_udata8) ||
			  base > DW_EH_PE_pcrel;
	if ((encoding & 0xf) == DW_EH_PE_sdata4)
		value = (uint64_t)(int32_t)value;
	return base == DW_EH_PE_pcrel ? own_address + value : value;
}

static bool add_cie(struct validator *validator, const Dwarf_CIE *cie, uint64_t offset)
{
	struct cursor data = { cie->augmentation_data, cie->augmentation_data_size };
	const char *letter = cie->augmentation;
	uint32_t pointer = *letter == 'z' ? HAS_AUGMENTATION : 0;

	for (letter += pointer != 0; *letter; letter++) {
		if (*letter == 'R')
			pointer = (pointer & HAS_AUGMENTATION) | (uint32_t)cursor_le(&data, 1);
		else if (*letter == 'P')
			take_pointer(validator, &data, cursor_le(&data, 1));
		else if (*letter == 'L')
			cursor_le(&data, 1);
		else if (!strchr("SBG", *letter))
			return false;
	}
	map_put(&validator->pointer_by_cie, offset, pointer);
	return !data.failed && (pointer & HAS_AUGMENTATION || !*cie->augmentation) &&
	       cie->return_address_register <= HIGHEST_REGISTER &&
	       are_within_limits(validator, cursor_between(cie->initial_instructions,
							   cie->initial_instructions_end));
}

static bool add_fde(struct validator *validator, const Dwarf_FDE *fde, address_list *starts)
{
	uint32_t pointer = map_get(&validator->pointer_by_cie, fde->CIE_pointer);
	struct cursor body = cursor_between(fde->start, fde->end);

	if (pointer == NO_ID)
		return false;
	vector_push(starts, take_pointer(validator, &body, pointer));
	take_pointer(validator, &body, pointer); /* its length */
	if (pointer & HAS_AUGMENTATION)
		cursor_bytes(&body, cursor_varint(&body));
	return !body.failed && are_within_limits(validator, body);
}

/* Returns the offset of the first entry that is not sound, or UNKNOWN. */
static int64_t walk(struct validator *validator, const unsigned char *identity,
		    address_list *starts)
{
	Elf_Data data = { (void *)validator->frames.data, .d_size = validator->frames.size };
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off offset = 0, next;; offset = next) {
		int outcome = dwarf_next_cfi(identity, &data, true, offset, &next, &entry);

		if (outcome > 0)
			return UNKNOWN;
		if (outcome || !(dwarf_cfi_cie_p(&entry) ? add_cie(validator, &entry.cie, offset)
							 : add_fde(validator, &entry.fde, starts)))
			return (int64_t)offset;
		if (!dwarf_cfi_cie_p(&entry))
			validator->fde_bits[offset / 8] |= (uint8_t)(1 << offset % 8);
	}
}

/* libdw finds entries through .eh_frame_hdr, which must lead to none but those that were seen. */
static bool index_is_sound(const struct validator *validator, struct bytes index, uint64_t address)
{
	/* A version, and the encodings of a pointer, a count and the table. */
	const uint64_t usual_header = 1 | USUAL_POINTER << 8 | DW_EH_PE_udata4 << 16 |
				      (DW_EH_PE_datarel | DW_EH_PE_sdata4) << 24;
	struct cursor table = cursor_over(index);
	uint64_t header = cursor_le(&table, 8) & UINT32_MAX;

	if (!index.size || header >> 24 == DW_EH_PE_omit)
		return true;
	for (uint64_t count = cursor_le(&table, 4); count && !table.failed; count--) {
		uint64_t fde = address + (uint64_t)(int32_t)(cursor_le(&table, 8) >> 32);
		uint64_t offset = fde - validator->address;

		if (offset >= validator->frames.size ||
		    !(validator->fde_bits[offset / 8] >> offset % 8 & 1))
			return false;
	}
	return header == usual_header && !table.failed;
}

bool call_frames_validate(struct elf_file *file, size_t limit, address_list *starts)
{
	struct elf_section frames = elf_file_section(file, ".eh_frame");
	struct elf_section index = elf_file_section(file, ".eh_frame_hdr");
	struct bytes entries = elf_file_contents(file, frames.handle, limit);
	struct bytes table = elf_file_contents(file, index.handle, limit);
	struct validator validator = { entries, frames.address,
				       file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4 };

	if (!entries.size || file->problems.is_too_large || is_known(file->problems.damage_offset))
		return false;
	validator.fde_bits = xcalloc(entries.size / 8 + 1, 1);
	int64_t bad = walk(&validator, file->header.e_ident, starts);

	if (is_known(bad))
		file->problems.damage_offset = (int64_t)frames.offset + bad;
	else if (index.count > 1 || !index_is_sound(&validator, table, index.address))
		file->problems.damage_offset = (int64_t)index.offset;
	map_deinit(&validator.pointer_by_cie);
	free(validator.fde_bits);
	sort_by_start(starts->items, starts->count, sizeof(*starts->items));
	return !is_known(file->problems.damage_offset);
}
