#include "convert/cut_layout.h"

#define LENGTH_ROLES (ROLE_BIT(ROLE_TOTAL_LENGTH) | ROLE_BIT(ROLE_CONTENT_LENGTH))
#define COUNTER_ROLES (ROLE_BIT(ROLE_DISCARDED) | ROLE_BIT(ROLE_SEQUENCE_NUMBER))
#define CUT_ROLES (LENGTH_ROLES | CLOCK_ROLES | COUNTER_ROLES)

/* What the fields of a packet context offer, as sets of roles. */
struct survey {
	unsigned int settable, unsettable, narrow, variable;
	uint64_t masks[ROLE_COUNT];
};

/* As the encoder sees it: a field with several roles takes the value of the first. */
static unsigned int role_to_set(const struct field_class *class)
{
	unsigned int roles = field_is_integer(class) ? class->roles & CUT_ROLES : 0;
	/* To set one of variable length would lengthen it in every cut. */
	if (!field_is_fixed(class))
		roles &= ~ROLE_BIT(ROLE_SEQUENCE_NUMBER);
	return class->saved_in ? 0 : roles & -roles;
}

static void survey_class(const struct field_class *class, bool in_union, struct survey *survey)
{
	unsigned int role = in_union ? 0 : role_to_set(class);
	if (role) {
		uint64_t mask = field_is_fixed(class) ? low_mask(class->bits) : UINT64_MAX;
		survey->settable |= role;
		survey->narrow |= mask != UINT64_MAX ? role : 0;
		survey->variable |= field_is_fixed(class) ? 0 : role;
		survey->masks[__builtin_ctz(role)] |= mask;
	} else {
		survey->unsettable |= class->roles;
	}
	if (field_has_element(class))
		survey_class(class->element, in_union, survey);
	for (size_t i = 0; field_has_members(class) && i < class->member_count; i++)
		survey_class(class->members[i].class, in_union || class->is_union, survey);
}

static struct survey survey_of(const struct field_class *context)
{
	struct survey survey = { 0 };
	if (context)
		survey_class(context, false, &survey);
	return survey;
}

static unsigned int needed_roles(const struct stream_class *class, enum packet_form form)
{
	if (!class->clock)
		return LENGTH_ROLES;
	if (form != PACKETS_FOR_DAMAGED_CTF2)
		return LENGTH_ROLES | ROLE_BIT(ROLE_CLOCK);
	bool counts = survey_of(class->packet_context).settable & COUNTER_ROLES;
	return LENGTH_ROLES | CLOCK_ROLES | (counts ? 0 : ROLE_BIT(ROLE_DISCARDED));
}

static bool falls_short(const struct trace_class *trace, const struct stream_class *class,
			enum packet_form form)
{
	struct survey survey = survey_of(class->packet_context);
	/* These lengths grow: to count bits, or what was compressed. */
	bool grows =
		trace->lengths_in_bytes || field_find_role(class->packet_context, ROLE_COMPRESSION);
	return needed_roles(class, form) & ~survey.settable || survey.variable ||
	       survey.narrow & (CLOCK_ROLES | (grows ? LENGTH_ROLES : 0));
}

/* A copy in which lengths and timestamps have 64 bits. It keeps the slots of @class. */
static struct field_class *widened(struct field_class *class, struct arena *arena)
{
	if (class->is_union || !(survey_of(class).settable & (LENGTH_ROLES | CLOCK_ROLES)))
		return class;
	struct field_class *copy = arena_memdup(arena, class, sizeof(*class));
	if (field_has_element(class)) {
		copy->element = widened(class->element, arena);
	} else if (field_has_members(class)) {
		copy->members = arena_memdup(arena, class->members,
					     class->member_count * sizeof(*class->members));
		for (size_t i = 0; i < class->member_count; i++)
			copy->members[i].class = widened(class->members[i].class, arena);
	} else {
		copy->type = FIELD_INTEGER;
		copy->bits = 64;
		copy->roles = (uint16_t)role_to_set(class);
	}
	return copy;
}

static bool has_member(const struct field_class *context, const char *name)
{
	for (size_t i = 0; i < context->member_count; i++) {
		if (streq(context->members[i].name, name))
			return true;
	}
	return false;
}

/* @context has room for it. */
static void add_member(struct field_class *context, enum role role, const char *name,
		       struct arena *arena)
{
	while (has_member(context, name))
		name = arena_printf(arena, "%s_", name);
	struct field_class *class = ARENA_NEW(arena, struct field_class, 1);
	*class = (struct field_class){ FIELD_INTEGER, .alignment = 8,
				       .roles = (uint16_t)ROLE_BIT(role), .bits = 64, .base = 10 };
	context->members[context->member_count++] = (struct member){ name, class };
	context->alignment = MAX(context->alignment, class->alignment);
}

static struct field_class *ctf2_context(const struct trace_class *trace,
					const struct stream_class *class, enum packet_form form,
					struct arena *arena)
{
	static const struct {
		enum role role;
		const char *name;
	} fields[] = {
		{ ROLE_TOTAL_LENGTH, "packet_size" },	{ ROLE_CONTENT_LENGTH, "content_size" },
		{ ROLE_CLOCK, "timestamp_begin" },	{ ROLE_END_CLOCK, "timestamp_end" },
		{ ROLE_DISCARDED, "events_discarded" },
	};
	if (!falls_short(trace, class, form))
		return class->packet_context;
	struct field_class *context = ARENA_NEW(arena, struct field_class, 1);
	*context = class->packet_context ? *widened(class->packet_context, arena)
					 : (struct field_class){ FIELD_STRUCT, .alignment = 1 };
	struct member *members =
		ARENA_NEW(arena, struct member, context->member_count + ARRAY_SIZE(fields));
	for (size_t i = 0; i < context->member_count; i++)
		members[i] = context->members[i];
	context->members = members;
	unsigned int missing = context->is_union ? 0 : needed_roles(class, form);
	missing &= ~survey_of(context).settable;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (missing & ROLE_BIT(fields[i].role))
			add_member(context, fields[i].role, fields[i].name, arena);
	}
	return context;
}

void cut_layout_init(struct cut_layout *layout, const struct trace_class *trace,
		     const struct stream_class *class, enum packet_form form)
{
	bool stored = form == PACKETS_AS_STORED;
	*layout = (struct cut_layout){ class, .length_mask = UINT64_MAX };
	layout->context =
		stored ? class->packet_context : ctf2_context(trace, class, form, &layout->arena);
	struct survey survey = survey_of(layout->context);
	layout->roles = survey.settable & ~(class->clock ? 0 : CLOCK_ROLES);
	layout->begin_mask = class->clock ? survey.masks[ROLE_CLOCK] : 0;
	for (enum role role = ROLE_TOTAL_LENGTH; role <= ROLE_CONTENT_LENGTH; role++) {
		if (cut_layout_sets(layout, role))
			layout->length_mask &= survey.masks[role];
	}
	layout->length_unit = stored && trace->lengths_in_bytes ? 8 : 1;
	layout->carries_clock = stored && trace_class_carries_clock(trace);
	layout->keeps_head_size = layout->context == class->packet_context && !survey.variable;
	layout->has_wide_end = survey.masks[ROLE_END_CLOCK] == UINT64_MAX;
	layout->has_fixed_length = survey.unsettable & LENGTH_ROLES;
}

void cut_layout_deinit(struct cut_layout *layout)
{
	arena_deinit(&layout->arena);
}

bool cut_layout_tells_gaps(const struct cut_layout *layout)
{
	const struct field_class *header = layout->class->event_header;
	bool ends = cut_layout_ends_anywhere(layout) ||
		    (cut_layout_has_length(layout) && header && header->alignment >= 8);
	return ends && !layout->has_fixed_length && layout->begin_mask == UINT64_MAX &&
	       layout->has_wide_end && layout->roles & COUNTER_ROLES;
}

static bool pads(const struct field_class *class)
{
	if (!class)
		return false;
	for (size_t i = 0; field_has_members(class) && i < class->member_count; i++) {
		if (pads(class->members[i].class))
			return true;
	}
	return class->alignment > 8 || (field_has_element(class) && pads(class->element));
}

bool stream_class_pads_events(const struct stream_class *class)
{
	for (size_t i = 0; i < class->event_count; i++) {
		if (pads(class->events[i]->specific_context) || pads(class->events[i]->payload))
			return true;
	}
	return pads(class->event_header) || pads(class->common_context);
}

const struct trace_class *cut_layout_trace_class(const struct trace_class *trace,
						 enum packet_form form, struct arena *arena)
{
	struct trace_class *copy = arena_memdup(arena, trace, sizeof(*trace));
	copy->streams.items = ARENA_NEW(arena, struct stream_class *, trace->streams.count);
	for (size_t i = 0; i < trace->streams.count; i++) {
		const struct stream_class *class = trace->streams.items[i];
		copy->streams.items[i] = arena_memdup(arena, class, sizeof(*class));
		copy->streams.items[i]->packet_context = ctf2_context(trace, class, form, arena);
	}
	return copy;
}
