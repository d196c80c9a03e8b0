#include "format/template.h"

#include <math.h>

#include "base/utf8.h"

static void render_array(const struct step *step, const struct value *slots,
			 const struct value *array, struct buffer *out)
{
	const struct value *frame = slots + array->number;
	for (uint64_t i = 0; i < array->size;
	     i++, frame += step->field.class->element->slot_count) {
		char *at = buffer_reserve(out, NUMBER_MAX_LENGTH + step->parts->bound);
		if (i)
			*at++ = ELEMENT_SEPARATOR;
		if (step->style == STYLE_TEXT)
			at = put_text(put_unsigned(put_text(at, INDEX_OPEN), i), INDEX_CLOSE);
		at = put_literal(at, step->parts->steps->before);
		template_render_rest(at, step->parts, (struct value_source){ slots, frame }, out);
	}
}

static void render_wide_string(const struct step *step, const struct value *value,
			       struct buffer *out)
{
	AUTO_BUFFER text = { 0 };
	utf8_put_wide(&text, value_bytes(value), value->size, step->field.class->unit,
		      step->field.class->big_endian);
	escape_bytes(out, step->style, (const uint8_t *)buffer_string(&text), text.length);
}

static char *put_blob(char *at, enum style style, const struct value *value)
{
	if (!value->size && style == STYLE_CSV)
		return put_text(at, "\"\"");
	const uint8_t *bytes = value_bytes(value);
	for (uint64_t i = 0; i < value->size; i++) {
		if (style == STYLE_TEXT)
			*at++ = ' ';
		at = put_hex_byte(at, bytes[i]);
	}
	return at;
}

static char *put_float(char *at, const struct step *step, uint64_t bits)
{
	unsigned int width = step->field.class->bits;
	if (step->style == STYLE_TEXT)
		return put_float_general(at, bits, width);
	if (isfinite(float_value(bits, width)))
		return put_float_shortest(at, bits, width);
	const char *quote = style_quote(step->style);
	return put_text(put_float_shortest(put_text(at, quote), bits, width), quote);
}

static char *put_scalar(char *at, const struct step *step, uint64_t number)
{
	switch (step->action) {
	case PUT_DECIMAL:
		return put_decimal(at, number, step->sign);
	case PUT_HEX:
		return put_hex(at, number & step->mask);
	case PUT_OCTAL:
		return put_radix(at, number & step->mask, 3,
				 (bit_width(number & step->mask) + 2) / 3);
	case PUT_BINARY:
		return put_radix(at, number, 1,
				 field_is_fixed(step->field.class) ? step->field.class->bits : 64);
	case PUT_BOOL:
		return put_text(at, number ? "true" : "false");
	default:
		return put_float(at, step, number);
	}
}

void step_render(const struct step *step, const struct field_value *field, struct buffer *out)
{
	const struct value *value = &field->value;
	char *at;
	switch (step->action) {
	case PUT_STRING:
		escape_bytes(out, step->style, value_bytes(value), value->size);
		return;
	case PUT_WIDE_STRING:
		render_wide_string(step, value, out);
		return;
	case PUT_LABELS:
		labels_render(out, step->field.class, step->style, value->number);
		return;
	case PUT_ARRAY:
		render_array(step, field->slots, value, out);
		return;
	case PUT_CHOICE:
		template_render(&step->parts[value->number], field->slots, field->frame, out);
		return;
	case PUT_BLOB:
		at = put_blob(buffer_reserve(out, value->size * 3 + 2), step->style, value);
		break;
	default:
		at = put_scalar(buffer_reserve(out, NUMBER_MAX_LENGTH), step, value->number);
	}
	buffer_end_at(out, at);
}

size_t step_bound(const struct step *step)
{
	if (step->action == PUT_LABELS && step->labels)
		return step->labels->longest;
	return step->action == PUT_STRING ? SHORT_STRING : NUMBER_MAX_LENGTH;
}

char *step_render_at(char *at, const struct step *step, const struct template *template,
		     const struct field_value *field, struct buffer *out)
{
	buffer_end_at(out, at);
	step_render(step, field, out);
	return buffer_reserve(out, template->bound);
}

void template_render(const struct template *template, const struct value *slots,
		     const struct value *frame, struct buffer *out)
{
	char *at = put_literal(buffer_reserve(out, template->bound), template->steps->before);
	template_render_rest(at, template, (struct value_source){ slots, frame }, out);
}
