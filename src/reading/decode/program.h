/*
 * Field classes compiled to flat operations.
 *
 * A structure has no operation of its own. Consecutive fields at constant offsets from one another
 * form a run, which needs one bounds check. Most event classes are a single run.
 */
#ifndef CTFFS_DECODE_PROGRAM_H
#define CTFFS_DECODE_PROGRAM_H

#include "base/arena.h"
#include "decode/bits.h"
#include "model/model.h"

struct program {
	const struct op *ops;
	size_t count;
	/* A lower bound on the bits that it consumes. */
	uint64_t least_bits;
};

/* How to read one field of a run: a number, or a slice (a string or BLOB of static length). */
struct load {
	struct extractor extractor; /* of a slice, only .byte is set */
	uint64_t sign; /* see sign_bit() */
	uint32_t slot;
	uint32_t size; /* of a slice, in bytes */
	uint32_t offset; /* in bits, from the run's start */
	/*
	 * It is big-endian, or starts inside a byte. Do not ask the extractor: GCC 14.2 merges
	 * tests of adjacent members into one load, and then miscompiles copies of the struct.
	 */
	bool needs_shift;
	const struct field_class *class;
};

struct field_run {
	uint64_t bits;
	/* The numbers, in order; then the slices. */
	const struct load *loads, *slices, *end;
	/* The loads that even skipping must do: their fields have a role or a register. */
	const struct load *const *tracked;
	uint32_t tracked_count;
	/* Every field can be read by its extractor, provided that the run starts on a byte. */
	bool simple;
	bool ends_big_endian;
};

struct choice {
	struct range range;
	uint32_t option;
};

enum opcode {
	OP_RUN,
	OP_VARINT,
	OP_TERMINATED_STRING,
	OP_BYTES, /* a string or BLOB with a length */
	OP_ARRAY,
	OP_OPTIONAL,
	OP_VARIANT,
	OP_UNION,
};

struct op {
	enum opcode code;
	uint32_t alignment;
	const struct field_class *class; /* not for a run */
	union {
		struct field_run run;
		struct {
			/* One for each option or union member; else just the element's. */
			const struct program *parts;
			/* A variant's selector ranges, sorted and disjoint. */
			const struct choice *choices;
			size_t choice_count;
			/* An optional's: the registers that its contents are saved in. */
			const uint32_t *registers;
			size_t register_count;
		};
	};
};

/* Each program lives in @arena. The classes are of a finished trace class; NULL is an empty one. */
struct program program_compile(struct arena *arena, const struct field_class *class);

/* One program that decodes @count classes in turn. */
struct program program_compile_all(struct arena *arena, const struct field_class *const *classes,
				   size_t count);

/* Both contexts and the payload. */
struct program program_compile_body(struct arena *arena, const struct event_class *class);

/* The program's only run, if it is nothing else and skipping it has no effect; else NULL. */
static inline const struct op *program_plain_run(const struct program *program)
{
	const struct op *op = program->ops;
	if (program->count == 1 && op->code == OP_RUN && op->run.simple && !op->run.tracked_count)
		return op;
	return NULL;
}

#endif
