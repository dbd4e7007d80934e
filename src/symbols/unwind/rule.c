#include "symbols/unwind/rule.h"

#include <dwarf.h>

#include "base/cursor.h"

#define DEEPEST_EXPRESSION 8
#define UNKNOWN_LOCATOR ((struct locator){ .base = BASE_UNKNOWN })

/* Runs a DWARF expression on locators in place of numbers. */
struct reducer {
	const struct cpu_family *family;
	uint64_t address;
	struct locator stack[DEEPEST_EXPRESSION];
	int depth;
};

static struct locator plus(struct locator locator, int64_t amount)
{
	bool overflows = locator.loads
				 ? __builtin_add_overflow(locator.addend, amount, &locator.addend)
				 : __builtin_add_overflow(locator.offset, amount, &locator.offset);

	return overflows ? UNKNOWN_LOCATOR : locator;
}

static struct locator constant(int64_t value)
{
	return plus((struct locator){ .base = BASE_CONSTANT }, value);
}

static struct locator loaded(struct locator address)
{
	if (address.loads)
		return UNKNOWN_LOCATOR;
	address.loads = true;
	return address;
}

static struct locator from_register(const struct reducer *reducer, uint64_t number, uint64_t offset)
{
	/* The rule for a PLT looks at the low bits of the pc, and loading does not change those. */
	if (number == (uint64_t)reducer->family->pc)
		return plus(constant((int64_t)(reducer->address & 0xfff)), (int64_t)offset);
	if (number >= (uint64_t)reducer->family->register_count)
		return UNKNOWN_LOCATOR;
	return plus((struct locator){ .base = (uint8_t)number }, (int64_t)offset);
}

/* False if the operation takes something from the stack. */
static bool operand_of(const struct reducer *reducer, const Dwarf_Op *op, struct locator *result)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*result = constant(op->atom - DW_OP_lit0);
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*result = constant((int64_t)op->number);
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		*result = from_register(reducer, op->atom - DW_OP_breg0, op->number);
	else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
		*result = from_register(reducer, op->number,
					op->atom == DW_OP_bregx ? op->number2 : 0);
	else if (op->atom == DW_OP_call_frame_cfa)
		*result = (struct locator){ .base = BASE_CFA };
	else
		return false;
	return true;
}

static bool is_constant(struct locator locator)
{
	return locator.base == BASE_CONSTANT && !locator.loads;
}

static struct locator combine(uint8_t atom, struct locator left, struct locator right)
{
	if (!is_constant(right))
		return UNKNOWN_LOCATOR;
	if (atom == DW_OP_plus || atom == DW_OP_minus)
		return plus(left, atom == DW_OP_plus ? right.offset : -(int64_t)right.offset);
	if (is_constant(left) && atom == DW_OP_and)
		return constant(left.offset & right.offset);
	if (is_constant(left) && atom == DW_OP_ge)
		return constant(left.offset >= right.offset);
	if (is_constant(left) && atom == DW_OP_shl && right.offset >= 0 && right.offset < 32)
		return constant(left.offset * (INT64_C(1) << right.offset));
	return UNKNOWN_LOCATOR;
}

static struct locator reduce(struct reducer *reducer, const Dwarf_Op *ops, size_t count)
{
	reducer->depth = 0;
	for (const Dwarf_Op *op = ops; count-- && op->atom != DW_OP_stack_value; op++) {
		struct locator operand, *top = &reducer->stack[max64(reducer->depth - 1, 0)];

		if (reducer->depth < DEEPEST_EXPRESSION && operand_of(reducer, op, &operand)) {
			reducer->stack[reducer->depth++] = operand;
		} else if (reducer->depth && op->atom == DW_OP_plus_uconst) {
			*top = plus(*top, (int64_t)op->number);
		} else if (reducer->depth && op->atom == DW_OP_deref) {
			*top = loaded(*top);
		} else if (reducer->depth > 1) {
			top[-1] = combine(op->atom, top[-1], *top);
			reducer->depth--;
		} else {
			return UNKNOWN_LOCATOR;
		}
	}
	return reducer->depth ? reducer->stack[reducer->depth - 1] : UNKNOWN_LOCATOR;
}

static struct locator locate(struct reducer *reducer, Dwarf_Frame *frame, int number,
			     bool *is_undefined)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	*is_undefined = false;
	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return UNKNOWN_LOCATOR;
	/* libdw calls rbx undefined where the ABI preserves it, so the two cases are one here. */
	if (!count) {
		*is_undefined = ops;
		return (struct locator){ .base = BASE_UNCHANGED };
	}
	struct locator location = reduce(reducer, ops, count);
	uint8_t last = ops[count - 1].atom;

	return last == DW_OP_stack_value || last == DW_OP_regx ? location : loaded(location);
}

struct unwind_rule unwind_rule_at(Dwarf_CFI *cfi, const struct cpu_family *family, uint64_t address)
{
	struct reducer reducer = { family, address };
	struct unwind_rule rule = { RULE_NONE };
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *ops;
	size_t count;
	bool is_signal, is_undefined;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) ||
	    dwarf_frame_info(frame, NULL, NULL, &is_signal) < 0 ||
	    dwarf_frame_cfa(frame, &ops, &count))
		return rule;
	rule.cfa = reduce(&reducer, ops, count);
	for (int i = TRACKED_REGISTERS; i--;)
		rule.tracked[i] = locate(&reducer, frame, family->tracked[i], &is_undefined);
	if (is_undefined) /* the return address, which came last */
		rule.kind = RULE_ROOT;
	else if (rule.cfa.base < MOST_REGISTERS)
		rule.kind = is_signal ? RULE_SIGNAL : RULE_CALL;
	return rule;
}

static bool read_register(const struct unwinding *unwinding, int number, uint64_t *value)
{
	*value = unwinding->registers.values[number];
	return unwinding->registers.known >> number & 1;
}

static void set_register(struct registers *registers, int number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= UINT64_C(1) << number;
}

/* `own` is the register that is being restored. */
static bool evaluate(const struct unwinding *unwinding, struct locator locator, uint64_t cfa,
		     int own, uint64_t *value)
{
	if (locator.base == BASE_UNCHANGED)
		return read_register(unwinding, own, value);
	if (locator.base == BASE_CFA)
		*value = cfa;
	else if (locator.base >= MOST_REGISTERS || !read_register(unwinding, locator.base, value))
		return false;
	*value += (uint64_t)locator.offset;
	if (!locator.loads)
		return true;
	/* In an epilogue, the rules go on pointing at slots that have been popped already. */
	if (*value < unwinding->stack_address)
		return own != unwinding->family->sp && read_register(unwinding, own, value);
	struct cursor stack = cursor_over(unwinding->stack);

	cursor_bytes(&stack, *value - unwinding->stack_address);
	*value = cursor_le(&stack, unwinding->family->word_size) + (uint64_t)locator.addend;
	return !stack.failed;
}

static struct unwind_rule frame_pointer_rule(const struct cpu_family *family)
{
	int32_t word = (int32_t)family->word_size;

	return (struct unwind_rule){
		.kind = RULE_CALL,
		.cfa = { .base = (uint8_t)family->fp, .offset = 2 * word },
		.tracked = { { .base = BASE_CFA, .offset = -word, .loads = true },
			     { .base = BASE_CFA, .offset = -2 * word, .loads = true },
			     UNKNOWN_LOCATOR },
	};
}

bool unwinding_step(struct unwinding *unwinding, const struct unwind_rule *given)
{
	const struct cpu_family *family = unwinding->family;
	struct unwind_rule rule = given->kind == RULE_NONE ? frame_pointer_rule(family) : *given;
	struct registers *registers = &unwinding->registers;
	uint64_t cfa, values[TRACKED_REGISTERS];
	bool is_known[TRACKED_REGISTERS];

	if (rule.kind == RULE_SWITCH || !evaluate(unwinding, rule.cfa, 0, family->sp, &cfa))
		return false;
	for (int i = 0; i < TRACKED_REGISTERS; i++)
		is_known[i] =
			evaluate(unwinding, rule.tracked[i], cfa, family->tracked[i], &values[i]);
	if (!is_known[0])
		return false;
	uint64_t pc = values[0] & family->address_mask, sp = registers->values[family->sp];

	if (rule.kind != RULE_SIGNAL &&
	    (cfa < sp || (cfa == sp && pc == registers->values[family->pc])))
		return false;
	registers->known = 0;
	for (int i = 1; i < TRACKED_REGISTERS; i++)
		if (is_known[i])
			set_register(registers, family->tracked[i], values[i]);
	set_register(registers, family->sp, cfa);
	set_register(registers, family->pc, pc);
	return true;
}
