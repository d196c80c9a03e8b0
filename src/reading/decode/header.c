#include "decode/header.h"

#define MOST_CHOICES_TRIED 8

struct builder {
	struct quick_header *header;
	bool big_endian;
	size_t choice; /* of the variant, for this form */
	struct header_form form;
	uint64_t bits;
	bool has_selector, has_variant;
};

static bool add_load(struct builder *builder, const struct load *load)
{
	struct field_class ordered = *load->class;
	const struct field_class *class = &ordered;
	ordered.big_endian = builder->big_endian;
	struct extractor extractor;
	if (!field_is_fixed(class) || class->is_signed ||
	    !extractor_init(&extractor, class, builder->bits + load->offset))
		return false;
	if (class->roles & ROLE_BIT(ROLE_EVENT_CLASS_ID))
		builder->form.id = extractor;
	if (class->roles & ROLE_BIT(ROLE_CLOCK)) {
		if (builder->form.stamp.mask)
			return false;
		builder->form.stamp = extractor;
	}
	if (!class->saved_in)
		return true;
	/* Only one field may need a register: the selector, which comes before the variant. */
	if (builder->has_selector | builder->has_variant)
		return false;
	builder->header->layout.selector = extractor;
	builder->header->selector_register = class->saved_in;
	return builder->has_selector = true;
}

static bool add_program(struct builder *builder, const struct program *program);

static bool add_variant(struct builder *builder, const struct op *op)
{
	if (builder->has_variant || !builder->has_selector || builder->choice >= op->choice_count ||
	    builder->header->selector_register != op->class->located_in)
		return false;
	builder->has_variant = true;
	const struct choice *choice = &op->choices[builder->choice];
	if (choice->range.low < 0 || choice->range.high > UINT64_MAX)
		return false;
	builder->form.selector_low = (uint64_t)choice->range.low;
	builder->form.selector_width = (uint64_t)(choice->range.high - choice->range.low);
	return add_program(builder, &op->parts[choice->option]);
}

static bool add_program(struct builder *builder, const struct program *program)
{
	for (const struct op *op = program->ops; op < program->ops + program->count; op++) {
		builder->bits = align_up(builder->bits, op->alignment);
		builder->form.alignment = MAX(builder->form.alignment, op->alignment / 8);
		if (op->code == OP_VARIANT && add_variant(builder, op))
			continue;
		if (op->code != OP_RUN || !op->run.simple || builder->bits > UINT32_MAX)
			return false;
		for (uint32_t i = 0; i < op->run.tracked_count; i++) {
			if (!add_load(builder, op->run.tracked[i]))
				return false;
		}
		builder->bits += op->run.bits;
	}
	return true;
}

/* Bit 0 is set if a field is little-endian, bit 1 if big-endian. A whole byte is neither. */
static unsigned int byte_orders(const struct field_class *class)
{
	if (field_is_fixed(class))
		return class->bits == 8 && class->alignment >= 8 ? 0 : 1u << class->big_endian;
	unsigned int orders = 0;
	for (size_t i = 0; field_has_members(class) && i < class->member_count; i++)
		orders |= byte_orders(class->members[i].class);
	return orders;
}

static bool same_bits(const struct extractor *a, const struct extractor *b)
{
	/* Not with &&: see struct load about GCC 14.2 and tests of adjacent members. */
	return !((a->mask ^ b->mask) | (a->byte ^ b->byte) | (a->shift ^ b->shift));
}

static bool same_form(const struct header_form *a, const struct header_form *b)
{
	return a->selector_low == b->selector_low && a->selector_width == b->selector_width &&
	       same_bits(&a->id, &b->id) && same_bits(&a->stamp, &b->stamp) && a->bytes == b->bytes;
}

static bool same_layout(const struct header_layout *a, const struct header_layout *b)
{
	return same_bits(&a->selector, &b->selector) && same_form(&a->forms[0], &b->forms[0]) &&
	       same_form(&a->forms[1], &b->forms[1]);
}

static enum header_kind little_endian_kind(const struct header_layout *layout)
{
	if (layout->forms[0].alignment > 1 || layout->forms[1].alignment > 1)
		return HEADER_PADDED;
	if (same_layout(layout, &few_ids_layout))
		return HEADER_FEW_IDS;
	return same_layout(layout, &many_ids_layout) ? HEADER_MANY_IDS : HEADER_PACKED;
}

struct quick_header quick_header_compile(const struct program *program,
					 const struct field_class *class)
{
	struct quick_header header = { .alignment = MAX(program->ops->alignment / 8, 1) };
	unsigned int orders = class ? byte_orders(class) : 0;
	if (orders == 3)
		return header;
	bool big_endian = orders == 2;
	struct header_form *forms = header.layout.forms;
	for (size_t choice = 0;
	     choice < MOST_CHOICES_TRIED && header.form_count < MOST_HEADER_FORMS; choice++) {
		struct builder builder = { &header,
					   big_endian,
					   choice,
					   { .selector_width = UINT64_MAX, .alignment = 1 } };
		if (add_program(&builder, program) && builder.bits % 8 == 0) {
			builder.form.bytes = (uint32_t)(builder.bits / 8);
			header.longest =
				MAX(header.longest, header.alignment - 1 + builder.form.bytes);
			forms[header.form_count++] = builder.form;
		}
		if (!builder.has_variant)
			break;
	}
	if (header.form_count == 1)
		forms[1] = forms[0];
	header.kind = big_endian ? HEADER_BIG_ENDIAN : little_endian_kind(&header.layout);
	return header;
}
