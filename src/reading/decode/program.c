#include "decode/program.h"

#include <assert.h>

#include "base/vector.h"

/* Keeps a run's offsets within 32 bits, whatever the lengths and alignments. */
#define LONGEST_RUN_BITS (1u << 24)

struct compiler {
	struct arena *arena;
	VECTOR(struct op) ops;
	uint64_t least_bits;

	/* The run being gathered; its alignment is 0 if there is none. */
	uint32_t alignment;
	struct field_run run;
	VECTOR(struct load) loads;
	VECTOR(struct load) slices;
};

static void end_run(struct compiler *compiler)
{
	if (!compiler->alignment)
		return;
	struct field_run run = compiler->run;
	size_t number_count = compiler->loads.count;
	vector_for_each(slice, &compiler->slices)
		vector_push(&compiler->loads, *slice);
	run.loads = vector_to_arena(&compiler->loads, compiler->arena);
	run.slices = run.loads + number_count;
	run.end = run.loads + compiler->loads.count;
	AUTO_VECTOR(const struct load *) tracked = { 0 };
	for (const struct load *load = run.loads; load < run.end; load++) {
		if (load->class->roles || load->class->saved_in)
			vector_push(&tracked, load);
	}
	run.tracked = vector_to_arena(&tracked, compiler->arena);
	run.tracked_count = (uint32_t)tracked.count;
	vector_push(&compiler->ops, (struct op){ OP_RUN, compiler->alignment, .run = run });
	compiler->least_bits += run.bits;
	compiler->loads.count = compiler->slices.count = 0;
	compiler->alignment = 0;
}

static bool only_aligns(const struct compiler *compiler)
{
	return compiler->alignment && !compiler->run.bits && !compiler->slices.count;
}

/* Pads the open run to @alignment, or starts a new run if the padding is not a constant. */
static void align_run(struct compiler *compiler, uint32_t alignment)
{
	assert(alignment && !(alignment & (alignment - 1)));
	if (only_aligns(compiler))
		compiler->alignment = MAX(compiler->alignment, alignment);
	/* The padding depends on where the run starts if that is less strictly aligned. */
	if (alignment > compiler->alignment || compiler->run.bits > LONGEST_RUN_BITS) {
		end_run(compiler);
		compiler->alignment = alignment;
		compiler->run = (struct field_run){ .simple = true };
	}
	compiler->run.bits = align_up(compiler->run.bits, alignment);
}

static void add_load(struct compiler *compiler, const struct field_class *class)
{
	align_run(compiler, class->alignment);
	struct field_run *run = &compiler->run;
	assert(run->bits <= UINT32_MAX);
	struct load load = { .slot = class->slot, .offset = (uint32_t)run->bits, .class = class };
	if (field_is_fixed(class)) {
		assert(class->bits >= 1 && class->bits <= 64);
		load.sign = sign_bit(class);
		load.needs_shift = class->big_endian || run->bits % 8;
		bool order_changes = run->bits % 8 && class->big_endian != run->ends_big_endian;
		if (!extractor_init(&load.extractor, class, run->bits) || order_changes)
			run->simple = false;
		run->ends_big_endian = class->big_endian;
		run->bits += class->bits;
		vector_push(&compiler->loads, load);
	} else {
		assert(load.offset % 8 == 0);
		load.extractor.byte = load.offset / 8;
		load.size = (uint32_t) class->length;
		run->bits += class->length * 8;
		vector_push(&compiler->slices, load);
	}
}

static struct op *add_op(struct compiler *compiler, enum opcode code,
			 const struct field_class *class)
{
	uint32_t alignment = class->alignment;
	/* An open run that has no fields is dropped, and this operation takes its alignment. */
	if (only_aligns(compiler)) {
		alignment = MAX(alignment, compiler->alignment);
		compiler->alignment = 0;
	}
	end_run(compiler);
	vector_push(&compiler->ops, (struct op){ code, alignment, class });
	return vector_last(&compiler->ops);
}

static const struct program *compile_element(struct arena *arena, const struct field_class *class)
{
	struct program element = program_compile(arena, class->element);
	return arena_memdup(arena, &element, sizeof(element));
}

static const struct program *compile_members(struct arena *arena, const struct field_class *class)
{
	struct program *parts = ARENA_NEW(arena, struct program, class->member_count);
	for (size_t i = 0; i < class->member_count; i++)
		parts[i] = program_compile(arena, class->members[i].class);
	return parts;
}

static int compare_choices(const void *left, const void *right)
{
	const struct choice *a = left, *b = right;
	return a->range.low != b->range.low ? COMPARE(a->range.low, b->range.low)
					    : COMPARE(a->option, b->option);
}

static void compile_variant(struct arena *arena, struct op *op)
{
	op->parts = compile_members(arena, op->class);
	AUTO_VECTOR(struct choice) choices = { 0 };
	for (uint32_t option = 0; option < op->class->member_count; option++) {
		const struct range_set *set = &op->class->members[option].selected_by;
		for (size_t i = 0; i < set->count; i++)
			vector_push(&choices, (struct choice){ set->ranges[i], option });
	}
	vector_sort(&choices, compare_choices);
	/* Binary search needs disjoint ranges: of two that overlap, the lower keeps the values. */
	size_t kept = 0;
	vector_for_each(choice, &choices) {
		if (kept)
			choice->range.low =
				MAX(choice->range.low, choices.items[kept - 1].range.high + 1);
		if (choice->range.low <= choice->range.high)
			choices.items[kept++] = *choice;
	}
	op->choice_count = choices.count = kept;
	op->choices = vector_to_arena(&choices, arena);
}

struct register_list {
	VECTOR(uint32_t) list;
};

DEFINE_VECTOR_DEINIT(register_list, list);

/* Collects the registers that @class fills. Nothing outside an array reads those inside it. */
static void find_registers(const struct field_class *class, struct register_list *found)
{
	if (class->saved_in)
		vector_push(&found->list, class->saved_in);
	if (class->type == FIELD_OPTIONAL)
		find_registers(class->element, found);
	for (size_t i = 0; field_has_members(class) && i < class->member_count; i++)
		find_registers(class->members[i].class, found);
}

static void compile_optional(struct arena *arena, struct op *op)
{
	AUTO(register_list) found = { 0 };
	find_registers(op->class, &found);
	op->registers = vector_to_arena(&found.list, arena);
	op->register_count = found.list.count;
	op->parts = compile_element(arena, op->class);
}

static void compile_class(struct compiler *compiler, const struct field_class *class)
{
	/* trace_class_finish() has resolved every location, and register 0 is never read. */
	assert(!field_has_location(class) || class->located_in);
	struct arena *arena = compiler->arena;
	switch (class->type) {
	case FIELD_VARINT:
		add_op(compiler, OP_VARINT, class);
		compiler->least_bits += 8;
		break;
	case FIELD_STRING:
	case FIELD_BLOB:
		if (class->extent == EXTENT_TERMINATED) {
			add_op(compiler, OP_TERMINATED_STRING, class);
			compiler->least_bits += 8;
		} else if (class->extent == EXTENT_STATIC && class->length < LONGEST_RUN_BITS / 8) {
			add_load(compiler, class);
		} else {
			add_op(compiler, OP_BYTES, class);
		}
		break;
	case FIELD_STRUCT:
		if (class->is_union) {
			add_op(compiler, OP_UNION, class)->parts = compile_members(arena, class);
			break;
		}
		align_run(compiler, class->alignment);
		for (size_t i = 0; i < class->member_count; i++)
			compile_class(compiler, class->members[i].class);
		break;
	case FIELD_ARRAY:
		add_op(compiler, OP_ARRAY, class)->parts = compile_element(arena, class);
		break;
	case FIELD_OPTIONAL:
		compile_optional(arena, add_op(compiler, OP_OPTIONAL, class));
		break;
	case FIELD_VARIANT:
		compile_variant(arena, add_op(compiler, OP_VARIANT, class));
		break;
	default:
		add_load(compiler, class);
	}
}

struct program program_compile_all(struct arena *arena, const struct field_class *const *classes,
				   size_t count)
{
	struct compiler compiler = { .arena = arena };
	for (size_t i = 0; i < count; i++) {
		if (classes[i])
			compile_class(&compiler, classes[i]);
	}
	if (!compiler.ops.count)
		align_run(&compiler, 1);
	end_run(&compiler);
	struct program program = { vector_to_arena(&compiler.ops, arena), compiler.ops.count,
				   compiler.least_bits };
	free(compiler.ops.items);
	free(compiler.loads.items);
	free(compiler.slices.items);
	return program;
}

struct program program_compile(struct arena *arena, const struct field_class *class)
{
	return program_compile_all(arena, &class, 1);
}

struct program program_compile_body(struct arena *arena, const struct event_class *class)
{
	struct scopes scopes = event_class_scopes(class);
	return program_compile_all(arena, &scopes.of[SCOPE_BODY_FIRST], SCOPE_BODY_COUNT);
}
