#include "format/length_program.h"

#include <math.h>

struct placed_step {
	const struct step *step;
	enum layout layout;
};

struct builder {
	struct arena *arena;
	VECTOR(struct number_length_op) numbers;
	VECTOR(struct number_length_op) hex_numbers;
	VECTOR(struct length_op) ops;
};

/* What a step shows: the value of a slot, or its labels. */
static uint64_t subject(const struct step *step)
{
	return (uint64_t)step->field.slot * 2 + (step->action == PUT_LABELS);
}

static int compare_placed(const void *left, const void *right)
{
	const struct placed_step *a = left, *b = right;
	int order = COMPARE(subject(a->step), subject(b->step));
	return order ? order : COMPARE(a->layout, b->layout);
}

static const struct length_program *compile_parts(struct arena *arena, const struct length_op *op)
{
	const struct field_class *class = op->steps[0]->field.class;
	size_t count = class->type == FIELD_VARIANT    ? class->member_count
		       : class->type == FIELD_OPTIONAL ? 2
						       : 1;
	struct length_program *parts = ARENA_NEW(arena, struct length_program, count);
	for (size_t i = 0; i < count; i++) {
		struct template templates[LAYOUT_COUNT];
		for (int layout = 0; layout < LAYOUT_COUNT; layout++)
			templates[layout] = op->steps[layout]->parts[i];
		parts[i] = length_program_compile(arena, templates);
	}
	return parts;
}

/* @op has a step for each layout. Only text ever does something else with a value. */
static void add_shared_op(struct builder *builder, struct length_op op)
{
	const struct step *text = op.steps[LAYOUT_TXT], *json = op.steps[LAYOUT_JSONL];
	switch (text->action) {
	case PUT_DECIMAL:
		vector_push(
			&builder->numbers,
			(struct number_length_op){ op.field, json->unshifted_below, json->sign });
		return;
	case PUT_HEX:
		vector_push(&builder->hex_numbers,
			    (struct number_length_op){ op.field, 0, json->sign, text->mask });
		return;
	case PUT_STRING:
		op.kind = LENGTH_STRING;
		break;
	case PUT_FLOAT:
		op.kind = LENGTH_FLOAT;
		break;
	case PUT_LABELS:
		op.kind = text->labels ? LENGTH_LABELS : LENGTH_RENDER;
		break;
	case PUT_ARRAY:
	case PUT_CHOICE:
		op.kind = text->action == PUT_ARRAY ? LENGTH_ARRAY : LENGTH_CHOICE;
		op.parts = compile_parts(builder->arena, &op);
		break;
	default:
		break;
	}
	vector_push(&builder->ops, op);
}

/* @placed are all the steps on one subject, by layout. */
static void add_ops(struct builder *builder, const struct placed_step *placed, size_t count)
{
	struct length_op op = { LENGTH_RENDER, placed->step->field };
	size_t matched = 0;
	for (; matched < count && placed[matched].layout == matched; matched++)
		op.steps[matched] = placed[matched].step;
	if (matched == count && count == LAYOUT_COUNT) {
		add_shared_op(builder, op);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		op = (struct length_op){ LENGTH_RENDER, placed->step->field };
		op.steps[placed[i].layout] = placed[i].step;
		vector_push(&builder->ops, op);
	}
}

struct length_program length_program_compile(struct arena *arena,
					     const struct template templates[LAYOUT_COUNT])
{
	struct length_program program = { 0 };
	AUTO_VECTOR(struct placed_step) placed = { 0 };
	for (enum layout layout = 0; layout < LAYOUT_COUNT; layout++) {
		for (const struct step *step = templates[layout].steps;; step++) {
			program.fixed[layout] += step->before.length;
			if (step->action == PUT_END)
				break;
			vector_push(&placed, (struct placed_step){ step, layout });
		}
	}
	vector_sort(&placed, compare_placed);

	struct builder builder = { .arena = arena };
	for (size_t first = 0, end = 0; first < placed.count; first = end) {
		while (end < placed.count &&
		       subject(placed.items[end].step) == subject(placed.items[first].step))
			end++;
		add_ops(&builder, placed.items + first, end - first);
	}
	size_t decimal_count = builder.numbers.count;
	vector_for_each(number, &builder.hex_numbers)
		vector_push(&builder.numbers, *number);
	program.numbers = vector_to_arena(&builder.numbers, arena);
	program.hex_numbers = program.numbers + decimal_count;
	program.numbers_end = program.numbers + builder.numbers.count;
	program.ops = vector_to_arena(&builder.ops, arena);
	program.ops_end = program.ops + builder.ops.count;
	free(builder.hex_numbers.items);
	free(builder.numbers.items);
	free(builder.ops.items);
	return program;
}

/* These return false when the value has to be rendered after all. */

/* measure_other() counts plain strings itself, except the empty one, which a CSV cell quotes. */
static bool length_op_empty_string(const struct length_op *op, const struct value *value,
				   struct lengths *sum)
{
	if (value->size && *value_bytes(value))
		return false;
	if (op->steps[LAYOUT_TABLE_CSV]->style == STYLE_CSV)
		sum->own[LAYOUT_TABLE_CSV] += strlen("\"\"");
	return true;
}

static bool length_op_float(const struct length_op *op, uint64_t bits, struct lengths *sum)
{
	unsigned int width = op->steps[0]->field.class->bits;
	if (!isfinite(float_value(bits, width)))
		return false;
	char text[NUMBER_MAX_LENGTH];
	uint64_t length = (uint64_t)(put_float_shortest(text, bits, width) - text);
	sum->shared += length;
	sum->own[LAYOUT_TXT] += (uint64_t)(put_float_general(text, bits, width) - text) - length;
	return true;
}

static bool length_op_labels(const struct length_op *op, uint64_t value, struct lengths *sum)
{
	/* The ranges are the same in every style. */
	const struct labels *first = op->steps[0]->labels;
	size_t index = (size_t)(labels_find(first, value) - first->ranges);
	if (!first->ranges[index].text.text)
		return false;
	for (int layout = 0; layout < LAYOUT_COUNT; layout++)
		sum->own[layout] += op->steps[layout]->labels->ranges[index].text.length;
	return true;
}

static void add_fixed(const struct length_program *program, uint64_t times, struct lengths *sum)
{
	for (int layout = 0; layout < LAYOUT_COUNT; layout++)
		sum->own[layout] += program->fixed[layout] * times;
}

static void length_op_array(const struct length_op *op, const struct value *slots,
			    const struct value *array, struct lengths *sum, struct buffer *scratch)
{
	uint64_t count = array->size;
	if (!count)
		return;
	add_fixed(op->parts, count, sum);
	sum->shared += count - 1;
	sum->own[LAYOUT_TXT] += count * (strlen(INDEX_OPEN INDEX_CLOSE) + 1);
	for (uint64_t longer = 10; longer < count; longer *= 10)
		sum->own[LAYOUT_TXT] += count - longer;
	size_t stride = op->steps[0]->field.class->element->slot_count;
	for (uint64_t i = 0; stride && i < count; i++)
		length_program_run(
			op->parts,
			(struct value_source){ slots, slots + array->number + i * stride }, sum,
			scratch);
}

static void length_op_by_rendering(const struct length_op *op, const struct field_value *field,
				   struct lengths *sum, struct buffer *scratch)
{
	for (int layout = 0; layout < LAYOUT_COUNT; layout++) {
		scratch->length = 0;
		if (op->steps[layout])
			step_render(op->steps[layout], field, scratch);
		sum->own[layout] += scratch->length;
	}
}

static bool length_op_without_rendering(const struct length_op *op, const struct field_value *field,
					struct lengths *sum, struct buffer *scratch)
{
	const struct value *value = &field->value;
	switch (op->kind) {
	case LENGTH_STRING:
		return length_op_empty_string(op, value, sum);
	case LENGTH_FLOAT:
		return length_op_float(op, value->number, sum);
	case LENGTH_LABELS:
		return length_op_labels(op, value->number, sum);
	case LENGTH_ARRAY:
		length_op_array(op, field->slots, value, sum, scratch);
		return true;
	case LENGTH_CHOICE:
		add_fixed(&op->parts[value->number], 1, sum);
		length_program_run(&op->parts[value->number],
				   (struct value_source){ field->slots, field->frame }, sum,
				   scratch);
		return true;
	default:
		return false;
	}
}

void length_op_run(const struct length_op *op, const struct field_value *field, struct lengths *sum,
		   struct buffer *scratch)
{
	if (!length_op_without_rendering(op, field, sum, scratch))
		length_op_by_rendering(op, field, sum, scratch);
}
