#include "symbols/address_fields.h"

void address_fields_init(struct address_fields *fields, const struct address_use *use,
			 const struct meanings *meanings)
{
	size_t count = meanings->class_count;
	*fields = (struct address_fields){ use, xcalloc(count, sizeof(*fields->by_class)),
					   xcalloc(count, sizeof(*fields->wanted)) };
	AUTO(arena) arena = { 0 };
	for (size_t i = 0; i < count; i++) {
		const struct class_meaning *meaning = &meanings->classes[i];
		if (use->is_in_user_space_only && meanings->traces[meaning->trace].origin.is_linux)
			continue;
		const struct bound_meaning *bound =
			use->vocabulary == &tracer_vocabulary
				? meaning->bound
				: vocabulary_bind(use->vocabulary, meanings->catalog,
						  &meanings->catalog->classes[i], &arena);
		if (!(BIT(bound->action) & use->actions))
			continue;
		for (size_t own = 0; own < MOST_ADDRESS_FIELDS && use->fields[own].kind; own++) {
			fields->by_class[i][own] = bound->fields[use->fields[own].argument];
			fields->wanted[i] |= !!fields->by_class[i][own];
		}
		fields->has_any |= fields->wanted[i];
	}
}

void address_fields_deinit(struct address_fields *fields)
{
	free((void *)fields->by_class);
	free(fields->wanted);
}
