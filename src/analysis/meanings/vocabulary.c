#include "meanings/vocabulary.h"

const struct bound_meaning no_meaning;

static bool is_of_kind(const struct field_class *class, enum field_kind kind)
{
	if (kind == KIND_TEXT)
		return class->type == FIELD_STRING && class->unit == 1;
	return kind == KIND_ARRAY ? class->type == FIELD_ARRAY && field_is_integer(class->element)
				  : field_is_integer(class);
}

const struct field_class *find_member(const struct field_class *scope, const char *name,
				      enum field_kind kind)
{
	for (size_t i = 0; scope && i < scope->member_count; i++) {
		const struct member *member = &scope->members[i];
		if (streq(member->name, name) && is_of_kind(member->class, kind))
			return member->class;
	}
	return NULL;
}

const struct field_class *find_field(const struct event_class *event, const char *name,
				     enum field_kind kind)
{
	const char *in_context = skip_prefix(name, "ctx_");
	const struct field_class *found = NULL;
	if (in_context)
		found = find_member(event->stream->common_context, in_context, kind);
	if (in_context && !found)
		found = find_member(event->specific_context, in_context, kind);
	return found ? found : find_member(event->payload, name, kind);
}

struct text first_label(const struct field_class *field, uint64_t value)
{
	for (size_t i = 0; field_has_labels(field) && i < field->mapping_count; i++) {
		if (range_set_contains(&field->mappings[i].set, widen(value, field->is_signed)))
			return text_of(field->mappings[i].label);
	}
	return (struct text){ 0 };
}

bool trace_declares(const struct catalog *catalog, const struct trace_class *trace,
		    const char *name)
{
	const struct table *table = catalog_find_table(catalog, name);
	for (const struct catalog_class *class = table ? table->first : NULL; class;
	     class = class->next) {
		if (class->trace == trace)
			return true;
	}
	return false;
}

/* If so, @word is what the `*` of @pattern stands for. */
static bool match_name(const char *pattern, const char *name, struct text *word)
{
	for (; *pattern && *pattern == *name; pattern++)
		name++;
	if (*pattern != '*')
		return !*pattern && !*name;
	size_t length = strlen(name), after = strlen(pattern + 1);
	*word = (struct text){ name, length - after };
	return length > after && streq(name + word->length, pattern + 1);
}

static bool bind_fields(const struct vocabulary *vocabulary, const struct meaning *meaning,
			const struct event_class *event, struct bound_meaning *bound)
{
	for (size_t i = 0; i < MOST_ARGUMENTS; i++) {
		const char *name = meaning->fields[i];
		if (!name)
			continue;
		bool is_needed = *name == '!';
		enum field_kind kind = vocabulary->texts & BIT(i)    ? KIND_TEXT
				       : vocabulary->arrays & BIT(i) ? KIND_ARRAY
								     : KIND_INTEGER;
		bound->fields[i] = find_field(event, name + is_needed, kind);
		if (is_needed && !bound->fields[i])
			return false;
	}
	return true;
}

const struct bound_meaning *vocabulary_bind(const struct vocabulary *vocabulary,
					    const struct catalog *catalog,
					    const struct catalog_class *class, struct arena *arena)
{
	const char *name = event_class_name(class->event);
	for (const struct meaning *meaning = vocabulary->meanings; meaning->name; meaning++) {
		struct text word = { 0 };
		if (!match_name(meaning->name, name, &word) ||
		    (meaning->companion &&
		     !trace_declares(catalog, class->trace, meaning->companion)))
			continue;
		struct bound_meaning bound = { meaning->action, word };
		if (!bind_fields(vocabulary, meaning, class->event, &bound))
			continue;
		if (word.length)
			bound.word.bytes = arena_strndup(arena, word.bytes, word.length);
		return arena_memdup(arena, &bound, sizeof(bound));
	}
	return &no_meaning;
}
