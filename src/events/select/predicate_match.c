/* Whether a value passes a predicate, for events and for rows alike. */
#include <math.h>

#include "base/ascii.h"
#include "base/utf8.h"
#include "format/number.h"
#include "select/predicate.h"

/* @order is that of the value against an operand. */
static bool order_satisfies(enum comparison op, int order)
{
	switch (op) {
	case PREDICATE_LT:
		return order < 0;
	case PREDICATE_LE:
		return order <= 0;
	case PREDICATE_GT:
		return order > 0;
	case PREDICATE_GE:
		return order >= 0;
	default:
		return order == 0;
	}
}

/* `ne` is the opposite of `eq`, list and all. */
static bool apply_negation(const struct predicate *predicate, bool matched)
{
	return matched != (predicate->op == PREDICATE_NE);
}

static bool text_matches(const struct predicate *predicate, const char *text, size_t length)
{
	vector_for_each(operand, &predicate->operands) {
		int order = memcmp(text, operand->text.data, MIN(length, operand->text.length));
		if (order_satisfies(predicate->op,
				    order ? order : COMPARE(length, operand->text.length)))
			return true;
	}
	return false;
}

bool predicate_passes_text(const struct predicate *predicate, const char *text, size_t length)
{
	if (predicate->op != PREDICATE_GLOB)
		return apply_negation(predicate, text_matches(predicate, text, length));
	vector_for_each(operand, &predicate->operands) {
		if (ascii_matches_glob(text, operand->pattern))
			return true;
	}
	return false;
}

bool predicate_passes_string(const struct predicate *predicate, const char *text, size_t size,
			     struct buffer *scratch)
{
	size_t length = strnlen(text, size);
	scratch->length = 0;
	if (predicate->op != PREDICATE_GLOB && !predicate->has_replacement)
		return apply_negation(predicate, text_matches(predicate, text, length));
	/* A value copied from JSON has U+FFFD where the trace has bytes that are not UTF-8. */
	if (predicate->has_replacement)
		utf8_put_repaired(scratch, (const uint8_t *)text, length);
	else
		buffer_append(scratch, text, length);
	return predicate_passes_text(predicate, buffer_string(scratch), scratch->length);
}

bool predicate_passes_integer(const struct predicate *predicate, wide_int value, bool boolean)
{
	if (predicate->op == PREDICATE_GLOB) {
		char text[NUMBER_MAX_LENGTH] = "-";
		*put_unsigned(text + (value < 0), (uint64_t)(value < 0 ? -value : value)) = '\0';
		return predicate_passes_text(predicate, boolean ? (value ? "true" : "false") : text,
					     0);
	}
	bool matched = false;
	vector_for_each(operand, &predicate->operands) {
		if (boolean ? operand->is_boolean : operand->is_integer)
			matched |= order_satisfies(predicate->op,
						   value == operand->integer
							   ? -operand->excess
							   : COMPARE(value, operand->integer));
		else if (!boolean && operand->is_real && !isnan(operand->real))
			matched |= order_satisfies(predicate->op,
						   COMPARE((long double)value, operand->real));
	}
	return apply_negation(predicate, matched);
}

bool predicate_is_constant(const struct predicate *predicate, wide_int low, wide_int high)
{
	if (low == high || predicate->op == PREDICATE_GLOB)
		return low == high;
	vector_for_each(operand, &predicate->operands) {
		if (operand->is_integer ? operand->integer >= low && operand->integer <= high
					: operand->real >= (long double)low &&
						  operand->real <= (long double)high)
			return false;
	}
	return true;
}

/* As the cell reads, so that 0.1 finds the 32-bit float that is shown as 0.1. */
bool predicate_passes_float(const struct predicate *predicate, uint64_t bits, unsigned int width)
{
	double value = float_value(bits, width);
	if (width < 64 || predicate->op == PREDICATE_GLOB) {
		char text[NUMBER_MAX_LENGTH];
		*put_float_shortest(text, bits, width) = '\0';
		if (predicate->op == PREDICATE_GLOB)
			return predicate_passes_text(predicate, text, 0);
		value = ascii_strtod(text, NULL);
	}
	bool matched = false;
	vector_for_each(operand, &predicate->operands) {
		if (!operand->is_real)
			continue;
		if (isnan(value) || isnan(operand->real))
			matched |= predicate->op <= PREDICATE_NE && isnan(value) &&
				   isnan(operand->real);
		else
			matched |= order_satisfies(predicate->op, COMPARE(value, operand->real));
	}
	return apply_negation(predicate, matched);
}
