/*
 * How the fields of one class look in one layout: steps that each write a literal, and then the
 * value of a slot.
 *
 * The literals hold the punctuation between fields. Their lengths are derived from the same steps
 * (length_program.h), so the two cannot drift apart. Other punctuation is written as a value is:
 * between array elements and in blobs (template.c), around labels (labels.c) and in strings
 * (escape.c). The start of a line comes from stamp.c and printer.c. Where a length is worked out
 * without rendering, test_format checks that the two agree.
 */
#ifndef CTFFS_FORMAT_TEMPLATE_H
#define CTFFS_FORMAT_TEMPLATE_H

#include "event/event.h"
#include "format/labels.h"
#include "format/number.h"
#include "format/plain.h"

enum action {
	PUT_END,
	PUT_DECIMAL,
	PUT_STRING,
	PUT_HEX,
	PUT_OCTAL,
	PUT_BINARY,
	PUT_BOOL,
	PUT_FLOAT,
	PUT_WIDE_STRING,
	PUT_BLOB,
	PUT_LABELS,
	PUT_ARRAY, /* parts[0] for each element, without the brackets */
	PUT_CHOICE, /* parts[value]: a variant's option; an optional absent or present */
};

struct step {
	struct literal before;
	enum action action;
	enum style style;
	/* Its slot and class; and in the body of a plain class, where in the bytes it is. */
	struct load field;
	/* PUT_DECIMAL: see load_unshifted_below(). Else 0. */
	uint64_t unshifted_below;
	union {
		uint64_t sign; /* PUT_DECIMAL: see put_decimal() */
		uint64_t mask; /* PUT_HEX and PUT_OCTAL: the digits that a negative value fills */
		const struct labels *labels; /* NULL for a bit map */
		const struct template *parts;
	};
};

struct template
{
	const struct step *steps; /* the last is PUT_END */
	/* The room that all but its strings and parts can take. */
	size_t bound;
};

/* What goes between array elements, and around the index that text puts before each. */
#define ELEMENT_SEPARATOR ','
#define INDEX_OPEN " ["
#define INDEX_CLOSE "] = "

/* @slots is the outermost frame, and @frame the one that the steps' slots count from. */
void template_render(const struct template *template, const struct value *slots,
		     const struct value *frame, struct buffer *out);

/* Only the value of @step, without its literal. */
void step_render(const struct step *step, const struct field_value *field, struct buffer *out);

/* The room that @step's value can take, not counting what is reserved as it is written. */
size_t step_bound(const struct step *step);

/* Strings up to here are within the template's bound, and need no check for room. */
#define SHORT_STRING 256

/* step_render() at @at of @out. Returns the new end, with room for all of @template again. */
char *step_render_at(char *at, const struct step *step, const struct template *template,
		     const struct field_value *field, struct buffer *out);

/* The values that are common and simple; NULL for the rest. */
static ALWAYS_INLINE char *put_common_value(char *at, const struct step *step,
					    struct value_source source)
{
	if (step->action == PUT_STRING) {
		struct value value = source_slice(source, &step->field);
		const uint8_t *text = value_bytes(&value);
		size_t length;
		if (!string_is_plain(text, value.size, &length) || length > SHORT_STRING ||
		    (style_is_cell(step->style) && (!length || starts_formula(text[0]))))
			return NULL;
		return put_padded(at, text, length);
	}
	if (step->action == PUT_DECIMAL)
		return put_decimal(at, source_number(source, &step->field), step->sign);
	if (step->action == PUT_HEX)
		return put_hex(at, source_number(source, &step->field) & step->mask);
	if (step->action != PUT_LABELS || !step->labels)
		return NULL;
	struct literal label = labels_find(step->labels, source_number(source, &step->field))->text;
	return label.text ? put_literal(at, label) : NULL;
}

/* Renders all but the first literal, at @at in @out, which has room for template->bound there. */
static ALWAYS_INLINE void template_render_rest(char *at, const struct template *template,
					       struct value_source source, struct buffer *out)
{
	for (const struct step *step = template->steps; step->action != PUT_END;) {
		char *end;
		uint64_t word =
			source.direct ? extract_unshifted(&step->field.extractor, source.bytes) : 0;
		if (source.direct && word < step->unshifted_below) {
			end = put_unsigned(at, word);
		} else if (!(end = put_common_value(at, step, source))) {
			struct field_value field = source_value(source, &step->field);
			end = step_render_at(at, step, template, &field, out);
		}
		at = put_literal(end, (++step)->before);
	}
	buffer_end_at(out, at);
}

#endif
