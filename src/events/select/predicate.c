#include "select/predicate.h"

#include <errno.h>

#include "base/ascii.h"
#include "base/name.h"
#include "base/nearest.h"
#include "base/utf8.h"
#include "select/time_text.h"

static const char *const operator_names[] = { "eq", "ne", "lt", "le", "gt", "ge", "glob" };

void predicate_deinit(struct predicate *predicate)
{
	free(predicate->column);
	vector_for_each(operand, &predicate->operands) {
		buffer_deinit(&operand->text);
		free(operand->pattern);
	}
	free(predicate->operands.items);
}

static struct error *decode(const char *text, const char *end, struct buffer *plain,
			    struct buffer *pattern)
{
	while (text < end) {
		int byte = (unsigned char)*text;
		if (byte == '%') {
			byte = name_escaped_byte(text);
			if (byte <= 0)
				return error_create(EINVAL,
						    "`%%` must start %%01 to %%FF; itself is %%25");
			if (strchr("*?[]\\", byte))
				buffer_putc(pattern, '\\');
			text += 2;
		}
		buffer_putc(plain, (char)byte);
		buffer_putc(pattern, (char)byte);
		text++;
	}
	buffer_string(plain);
	return NULL;
}

/* Decimal, even with a leading 0, or hexadecimal. */
static bool parse_integer(const char *text, wide_int *ret)
{
	bool negative = *text == '-';
	text += negative || *text == '+';
	bool hex = text[0] == '0' && ascii_to_lower(text[1]) == 'x';
	const char *digits = hex ? text + 2 : text;
	if (!*digits || digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")])
		return false;
	errno = 0;
	*ret = strtoull(digits, NULL, hex ? 16 : 10);
	*ret = negative ? -*ret : *ret;
	return !errno;
}

static void interpret(struct operand *operand)
{
	const char *text = operand->text.data;
	char *end;
	operand->is_integer = parse_integer(text, &operand->integer);
	operand->real = ascii_strtod(text, &end);
	operand->is_real = end != text && !*end && !ascii_is_space(*text);
	operand->is_boolean =
		operand->is_integer && (operand->integer == 0 || operand->integer == 1);
	if (streq(text, "true") || streq(text, "false")) {
		operand->is_boolean = true;
		operand->integer = *text == 't';
	}
}

static bool counts_nanoseconds(const char *column)
{
	const char *suffix = strrchr(column, '_');
	return suffix && streq(suffix, "_ns");
}

/* Such as 100us or -1.5ms. */
static void interpret_length(struct operand *operand)
{
	const char *text = operand->text.data;
	int sign = take_word(&text, "-") ? -1 : 1;
	take_word(&text, "+");
	take_spaces(&text);
	wide_int ns;
	double added;
	if (!take_length(&text, &ns, &added) || *text)
		return;
	operand->is_integer = operand->is_real = true;
	operand->integer = sign * ns;
	operand->excess = added > 0 ? -sign : 0;
	operand->real = (double)(sign * ((long double)ns - added));
}

static struct error *parse_operands(struct predicate *predicate, const char *text)
{
	bool takes_list = predicate->op == PREDICATE_EQ || predicate->op == PREDICATE_NE ||
			  predicate->op == PREDICATE_GLOB;
	for (;; text++) {
		const char *end = strchrnul(text, ',');
		if (*end && !takes_list)
			return error_create(EINVAL, "`%s` takes one value; a comma in it is %%2C",
					    operator_names[predicate->op]);
		vector_push(&predicate->operands, (struct operand){ 0 });
		struct operand *operand = vector_last(&predicate->operands);
		AUTO_BUFFER pattern = { 0 };
		TRY(decode(text, end, &operand->text, &pattern));
		operand->pattern = buffer_take(&pattern);
		interpret(operand);
		if (!operand->is_real && counts_nanoseconds(predicate->column))
			interpret_length(operand);
		predicate->has_replacement |= strstr(operand->pattern, UTF8_REPLACEMENT) != NULL;
		if (!*(text = end))
			return NULL;
	}
}

/* Columns and values may have colons too, so it is the first one that an operator follows. */
static const char *find_operator(const char *text, enum comparison *ret)
{
	for (const char *colon = text; (colon = strchr(colon, ':')); colon++) {
		for (size_t i = 0; i < ARRAY_SIZE(operator_names); i++) {
			const char *rest = skip_prefix(colon + 1, operator_names[i]);
			if (rest && *rest == ':') {
				*ret = (enum comparison)i;
				return colon;
			}
		}
	}
	return NULL;
}

/* What other languages call the operators. */
static const char *const operator_aliases[][5] = {
	[PREDICATE_EQ] = { "=", "==", "is", "in", "equals" },
	[PREDICATE_NE] = { "!=", "<>", "neq", "not" },
	[PREDICATE_LT] = { "<" },
	[PREDICATE_LE] = { "<=", "lte", "leq" },
	[PREDICATE_GT] = { ">" },
	[PREDICATE_GE] = { ">=", "gte", "geq" },
	[PREDICATE_GLOB] = { "~", "=~", "like", "matches", "contains" },
};

/* The operator that @word stands for, or NULL. */
static const char *guess_operator(const char *word)
{
	for (size_t op = 0; op < ARRAY_SIZE(operator_names); op++) {
		const char *const *aliases = operator_aliases[op];
		for (size_t i = 0; i < ARRAY_SIZE(operator_aliases[op]) && aliases[i]; i++) {
			if (ascii_strcasecmp(word, aliases[i]) == 0)
				return operator_names[op];
		}
	}
	AUTO(nearest) nearest = { word };
	for (size_t op = 0; op < ARRAY_SIZE(operator_names); op++)
		nearest_consider(&nearest, operator_names[op]);
	for (size_t op = 0; nearest.count == 1 && op < ARRAY_SIZE(operator_names); op++) {
		if (streq(nearest.names[0], operator_names[op]))
			return operator_names[op];
	}
	return NULL;
}

/* Offers a test for pid=5, pid >= 5, pid:gte:5, pid eq 5 or pid:5. */
static struct error *malformed(const char *text)
{
	static const char gaps[] = ": ", symbols[] = "=!<>~", ends[] = ": =!<>~";
	struct error *err = error_create(
		EINVAL, "a test is COLUMN:OP:VALUE, and OP is one of eq ne lt le gt ge glob");
	size_t column_length = strcspn(text, ends);
	const char *rest = text + column_length + strspn(text + column_length, gaps);
	size_t symbol_length = strspn(rest, symbols);
	AUTO_FREE char *word = xstrndup(rest, symbol_length ? symbol_length : strcspn(rest, ends));
	const char *op = guess_operator(word), *value = rest + strlen(word);
	if (!column_length || (!op && (*value || !*word)))
		return err;
	value = op ? value + strspn(value, ends) : rest;
	return error_append(err, "; did you mean `%.*s:%s:%s`?", (int)column_length, text,
			    op ? op : operator_names[PREDICATE_EQ], value);
}

struct error *predicate_parse(struct predicate *predicate, const char *text)
{
	*predicate = (struct predicate){ .key = hash_string(0, text) };
	const char *colon = find_operator(text, &predicate->op);
	if (!colon || colon == text)
		return malformed(text);
	AUTO_BUFFER column = { 0 };
	AUTO_BUFFER unused = { 0 };
	TRY(decode(text, colon, &column, &unused));
	predicate->column = buffer_take(&column);
	return parse_operands(predicate, strchr(colon + 1, ':') + 1);
}

uint64_t tests_key(const char *const *tests, size_t count)
{
	uint64_t key = count;
	for (size_t i = 0; i < count; i++)
		key = hash_string(key, tests[i]);
	return key;
}

bool predicate_suits(const struct predicate *predicate, enum value_kind kind)
{
	vector_for_each(operand, &predicate->operands) {
		if (predicate->op != PREDICATE_GLOB &&
		    ((kind == VALUE_NUMBER && !operand->is_real) ||
		     (kind == VALUE_BOOLEAN && !operand->is_boolean)))
			return false;
	}
	return true;
}

struct error *predicate_unsuited(const struct predicate *predicate)
{
	return error_create(EINVAL, "the value is not of the kind that column `%s` holds%s",
			    predicate->column,
			    counts_nanoseconds(predicate->column)
				    ? ": nanoseconds, or a number and ns, us, ms, s, m or h"
				    : "");
}
