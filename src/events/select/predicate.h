/* What a path writes after where/, and the manual calls a TEST: COLUMN:OP:VALUE. */
#ifndef CTFFS_SELECT_PREDICATE_H
#define CTFFS_SELECT_PREDICATE_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

enum comparison {
	PREDICATE_EQ,
	PREDICATE_NE,
	PREDICATE_LT,
	PREDICATE_LE,
	PREDICATE_GT,
	PREDICATE_GE,
	PREDICATE_GLOB
};

/* One item of a predicate's list of values, read in every way that a column might need. */
struct operand {
	struct buffer text; /* with %XX decoded, and a NUL after it */
	char *pattern; /* for fnmatch(): what was written %XX is no wildcard */
	bool is_integer, is_real, is_boolean;
	wide_int integer; /* also of a boolean */
	int excess; /* the sign of what a length has beyond @integer: a part of a nanosecond */
	double real;
};

struct predicate {
	char *column;
	enum comparison op;
	VECTOR(struct operand) operands;
	uint64_t key; /* a hash of it, as written */
	bool has_replacement; /* some operand has U+FFFD */
};

/* Fails with EINVAL. @predicate needs predicate_deinit() either way. */
struct error *predicate_parse(struct predicate *predicate, const char *text);
void predicate_deinit(struct predicate *predicate);

/* A hash of @count tests, as written. */
uint64_t tests_key(const char *const *tests, size_t count);

enum value_kind { VALUE_TEXT, VALUE_NUMBER, VALUE_BOOLEAN };

/* Whether values of @kind can be compared with its operands; and the error if no column's can. */
bool predicate_suits(const struct predicate *predicate, enum value_kind kind);
struct error *predicate_unsuited(const struct predicate *predicate);

/* @text has a NUL after it. */
bool predicate_passes_text(const struct predicate *predicate, const char *text, size_t length);

/* A string of a trace: @size bytes or those before a NUL, perhaps not UTF-8. */
bool predicate_passes_string(const struct predicate *predicate, const char *text, size_t size,
			     struct buffer *scratch);

bool predicate_passes_integer(const struct predicate *predicate, wide_int value, bool boolean);

/* Whether all integers from @low to @high are known to give the same answer. */
bool predicate_is_constant(const struct predicate *predicate, wide_int low, wide_int high);

bool predicate_passes_float(const struct predicate *predicate, uint64_t bits, unsigned int width);

#endif
