#include "format/gauge.h"

#include <math.h>

struct placed_step {
	const struct step *step;
	enum layout layout;
};

struct builder {
	struct arena *arena;
	VECTOR(struct number_probe) numbers;
	VECTOR(struct number_probe) hex_numbers;
	VECTOR(struct probe) probes;
};

/* An enumeration has two steps on its slot. */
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

static const struct gauge *compile_parts(struct arena *arena, const struct probe *probe)
{
	const struct field_class *class = probe->steps[0]->field.class;
	size_t count = class->type == FIELD_VARIANT    ? class->member_count
		       : class->type == FIELD_OPTIONAL ? 2
						       : 1;
	struct gauge *parts = ARENA_NEW(arena, struct gauge, count);
	for (size_t i = 0; i < count; i++) {
		struct template templates[LAYOUT_COUNT];
		for (int layout = 0; layout < LAYOUT_COUNT; layout++)
			templates[layout] = probe->steps[layout]->parts[i];
		parts[i] = gauge_compile(arena, templates);
	}
	return parts;
}

/* @probe has a step for each layout. Only text ever does something else with a value. */
static void add_shared_probe(struct builder *builder, struct probe probe)
{
	const struct step *text = probe.steps[LAYOUT_TXT], *json = probe.steps[LAYOUT_JSONL];
	switch (text->action) {
	case PUT_DECIMAL:
		vector_push(
			&builder->numbers,
			(struct number_probe){ probe.field, json->unshifted_below, json->sign });
		return;
	case PUT_HEX:
		vector_push(&builder->hex_numbers,
			    (struct number_probe){ probe.field, 0, json->sign, text->mask });
		return;
	case PUT_STRING:
		probe.kind = PROBE_STRING;
		break;
	case PUT_FLOAT:
		probe.kind = PROBE_FLOAT;
		break;
	case PUT_LABELS:
		probe.kind = text->labels ? PROBE_LABELS : PROBE_RENDER;
		break;
	case PUT_ARRAY:
	case PUT_CHOICE:
		probe.kind = text->action == PUT_ARRAY ? PROBE_ARRAY : PROBE_CHOICE;
		probe.parts = compile_parts(builder->arena, &probe);
		break;
	default:
		break;
	}
	vector_push(&builder->probes, probe);
}

/* @placed are all the steps on one subject, by layout. */
static void add_probes(struct builder *builder, const struct placed_step *placed, size_t count)
{
	struct probe probe = { PROBE_RENDER, placed->step->field };
	size_t matched = 0;
	for (; matched < count && placed[matched].layout == matched; matched++)
		probe.steps[matched] = placed[matched].step;
	if (matched == count && count == LAYOUT_COUNT) {
		add_shared_probe(builder, probe);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		probe = (struct probe){ PROBE_RENDER, placed->step->field };
		probe.steps[placed[i].layout] = placed[i].step;
		vector_push(&builder->probes, probe);
	}
}

struct gauge gauge_compile(struct arena *arena, const struct template templates[LAYOUT_COUNT])
{
	struct gauge gauge = { 0 };
	AUTO_VECTOR(struct placed_step) placed = { 0 };
	for (enum layout layout = 0; layout < LAYOUT_COUNT; layout++) {
		for (const struct step *step = templates[layout].steps;; step++) {
			gauge.fixed[layout] += step->before.length;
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
		add_probes(&builder, placed.items + first, end - first);
	}
	size_t decimal_count = builder.numbers.count;
	vector_for_each(number, &builder.hex_numbers)
		vector_push(&builder.numbers, *number);
	gauge.numbers = vector_to_arena(&builder.numbers, arena);
	gauge.hex_numbers = gauge.numbers + decimal_count;
	gauge.numbers_end = gauge.numbers + builder.numbers.count;
	gauge.probes = vector_to_arena(&builder.probes, arena);
	gauge.probes_end = gauge.probes + builder.probes.count;
	free(builder.hex_numbers.items);
	free(builder.numbers.items);
	free(builder.probes.items);
	return gauge;
}

/* These return false when the value has to be rendered after all. */

/* gauge_run() counts plain strings itself, except the empty one, which a CSV cell quotes. */
static bool probe_empty_string(const struct probe *probe, const struct value *value,
			       struct lengths *sum)
{
	if (value->size && *value_bytes(value))
		return false;
	if (probe->steps[LAYOUT_TABLE_CSV]->style == STYLE_CSV)
		sum->own[LAYOUT_TABLE_CSV] += strlen("\"\"");
	return true;
}

static bool probe_float(const struct probe *probe, uint64_t bits, struct lengths *sum)
{
	unsigned int width = probe->steps[0]->field.class->bits;
	if (!isfinite(float_value(bits, width)))
		return false;
	char text[NUMBER_MAX_LENGTH];
	uint64_t length = (uint64_t)(put_float_shortest(text, bits, width) - text);
	sum->shared += length;
	sum->own[LAYOUT_TXT] += (uint64_t)(put_float_general(text, bits, width) - text) - length;
	return true;
}

static bool probe_labels(const struct probe *probe, uint64_t value, struct lengths *sum)
{
	/* The stretches are the same in every style. */
	const struct labels *first = probe->steps[0]->labels;
	size_t index = (size_t)(labels_stretch(first, value) - first->stretches);
	if (!first->stretches[index].text.text)
		return false;
	for (int layout = 0; layout < LAYOUT_COUNT; layout++)
		sum->own[layout] += probe->steps[layout]->labels->stretches[index].text.length;
	return true;
}

static void add_fixed(const struct gauge *gauge, uint64_t times, struct lengths *sum)
{
	for (int layout = 0; layout < LAYOUT_COUNT; layout++)
		sum->own[layout] += gauge->fixed[layout] * times;
}

static void probe_array(const struct probe *probe, const struct value *slots,
			const struct value *array, struct lengths *sum, struct buffer *scratch)
{
	uint64_t count = array->size;
	if (!count)
		return;
	add_fixed(probe->parts, count, sum);
	sum->shared += count - 1;
	sum->own[LAYOUT_TXT] += count * (strlen(INDEX_OPEN INDEX_CLOSE) + 1);
	for (uint64_t longer = 10; longer < count; longer *= 10)
		sum->own[LAYOUT_TXT] += count - longer;
	size_t stride = probe->steps[0]->field.class->element->slot_count;
	for (uint64_t i = 0; stride && i < count; i++)
		gauge_run(probe->parts,
			  (struct supply){ slots, slots + array->number + i * stride }, sum,
			  scratch);
}

static void probe_by_rendering(const struct probe *probe, const struct datum *datum,
			       struct lengths *sum, struct buffer *scratch)
{
	for (int layout = 0; layout < LAYOUT_COUNT; layout++) {
		scratch->length = 0;
		if (probe->steps[layout])
			step_render(probe->steps[layout], datum, scratch);
		sum->own[layout] += scratch->length;
	}
}

static bool probe_without_rendering(const struct probe *probe, const struct datum *datum,
				    struct lengths *sum, struct buffer *scratch)
{
	const struct value *value = &datum->value;
	switch (probe->kind) {
	case PROBE_STRING:
		return probe_empty_string(probe, value, sum);
	case PROBE_FLOAT:
		return probe_float(probe, value->number, sum);
	case PROBE_LABELS:
		return probe_labels(probe, value->number, sum);
	case PROBE_ARRAY:
		probe_array(probe, datum->slots, value, sum, scratch);
		return true;
	case PROBE_CHOICE:
		add_fixed(&probe->parts[value->number], 1, sum);
		gauge_run(&probe->parts[value->number],
			  (struct supply){ datum->slots, datum->frame }, sum, scratch);
		return true;
	default:
		return false;
	}
}

void probe_run(const struct probe *probe, const struct datum *datum, struct lengths *sum,
	       struct buffer *scratch)
{
	if (!probe_without_rendering(probe, datum, sum, scratch))
		probe_by_rendering(probe, datum, sum, scratch);
}
