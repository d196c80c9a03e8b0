/*
 * Works out how long a class's lines are in every layout at once, mostly without rendering them.
 *
 * A length program is compiled from the class's templates, one a layout. Their literals add up to
 * constants. Where all of them do the same with a slot, one op serves all: most digits and strings
 * are equally long everywhere. Any other step is measured by rendering it, so a new kind of step is
 * right before it is fast.
 */
#ifndef CTFFS_FORMAT_LENGTH_PROGRAM_H
#define CTFFS_FORMAT_LENGTH_PROGRAM_H

#include "format/layout.h"
#include "format/number.h"
#include "format/plain.h"
#include "format/template.h"

/* A length in layout L is shared + own[L]. */
struct lengths {
	uint64_t shared;
	uint64_t own[LAYOUT_COUNT];
};

struct number_length_op {
	struct load field;
	uint64_t unshifted_below; /* see load_unshifted_below() */
	uint64_t sign;
	uint64_t hex_mask; /* if text shows it in hex */
};

struct length_program {
	/* Integers are so common that they have loops of their own: decimal ones, then hex. */
	const struct number_length_op *numbers, *hex_numbers, *numbers_end;
	const struct length_op *ops, *ops_end;
	uint64_t fixed[LAYOUT_COUNT];
};

enum length_op_kind {
	LENGTH_STRING,
	LENGTH_FLOAT,
	LENGTH_LABELS,
	LENGTH_ARRAY,
	LENGTH_CHOICE,
	LENGTH_RENDER,
};

struct length_op {
	enum length_op_kind kind;
	struct load field;
	const struct length_program *parts;
	const struct step *steps[LAYOUT_COUNT]; /* LENGTH_RENDER may lack some */
};

/* The templates must outlive the program. */
struct length_program length_program_compile(struct arena *arena,
					     const struct template templates[LAYOUT_COUNT]);

/* For the functions below. */
void length_op_run(const struct length_op *op, const struct field_value *field, struct lengths *sum,
		   struct buffer *scratch);

static ALWAYS_INLINE uint64_t measure_decimal(const struct number_length_op *number,
					      struct value_source source)
{
	if (source.direct) {
		uint64_t word = extract_unshifted(&number->field.extractor, source.bytes);
		if (likely(word < number->unshifted_below))
			return decimal_length(word);
	}
	return signed_length(source_number(source, &number->field), number->sign);
}

/* Like measure_decimal(), these return the length that all layouts share; any rest goes to @sum. */

static ALWAYS_INLINE uint64_t measure_hex(const struct number_length_op *number,
					  struct value_source source, struct lengths *sum)
{
	uint64_t value = source_number(source, &number->field);
	uint64_t length = signed_length(value, number->sign);
	sum->own[LAYOUT_TXT] += hex_length(value & number->hex_mask) - length;
	return length;
}

static ALWAYS_INLINE uint64_t measure_other(const struct length_op *op, struct value_source source,
					    struct lengths *sum, struct buffer *scratch)
{
	struct value value = source_slice(source, &op->field);
	size_t length;
	if (op->kind == LENGTH_STRING &&
	    string_is_plain(value_bytes(&value), value.size, &length) &&
	    likely(length && !starts_formula(*value_bytes(&value))))
		return length;
	struct field_value field = source_value(source, &op->field);
	length_op_run(op, &field, sum, scratch);
	return 0;
}

/* Adds the lengths of the values to @sum; program->fixed is left to the caller. */
static ALWAYS_INLINE void length_program_run(const struct length_program *program,
					     struct value_source source, struct lengths *sum,
					     struct buffer *scratch)
{
	uint64_t shared = 0;
	const struct number_length_op *number = program->numbers;
	for (; number != program->hex_numbers; number++)
		shared += measure_decimal(number, source);
	for (; number != program->numbers_end; number++)
		shared += measure_hex(number, source, sum);
	for (const struct length_op *op = program->ops; op != program->ops_end; op++)
		shared += measure_other(op, source, sum, scratch);
	sum->shared += shared;
}

static ALWAYS_INLINE void length_program_run_event(const struct length_program *program,
						   const struct event *event, struct lengths *sum,
						   struct buffer *scratch)
{
	if (likely(event->bytes))
		length_program_run(program, source_of_bytes(event->bytes), sum, scratch);
	else
		length_program_run(program, source_of_slots(event->slots), sum, scratch);
}

/* For @count plain bodies, a field at a time: tight loops, and branches that keep going one way. */
static ALWAYS_INLINE void length_program_run_many(const struct length_program *program,
						  const uint8_t *const *bodies, size_t count,
						  struct lengths *sum, struct buffer *scratch)
{
	uint64_t shared = 0;
	const struct number_length_op *number = program->numbers;
	for (; number != program->hex_numbers; number++) {
#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++)
			shared += measure_decimal(number, source_of_bytes(bodies[i]));
	}
	for (; number != program->numbers_end; number++) {
		for (size_t i = 0; i < count; i++)
			shared += measure_hex(number, source_of_bytes(bodies[i]), sum);
	}
	for (const struct length_op *op = program->ops; op != program->ops_end; op++) {
		for (size_t i = 0; i < count; i++)
			shared += measure_other(op, source_of_bytes(bodies[i]), sum, scratch);
	}
	sum->shared += shared;
}

#endif
