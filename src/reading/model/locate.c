#include "model/locate.h"

#include <errno.h>

#include "base/buffer.h"

/* Up to here, comparing names beats hashing them. */
#define FEW_MEMBERS 32

struct search {
	struct locator *locator;
	struct field_class *asker;
	enum scope origin;
	const char *const *path;
	size_t length;
	uint32_t reg;
	const struct field_class *first_found;
};

void locator_deinit(struct locator *locator)
{
	for (int owner = 0; owner < OWNER_COUNT; owner++)
		map_deinit(&locator->registers[owner]);
	map_deinit(&locator->members);
	map_deinit(&locator->label_weights);
}

void locator_begin_class(struct locator *locator, int owner)
{
	map_deinit(&locator->registers[owner]);
}

static void **member_slot(struct locator *locator, const struct field_class *class,
			  const char *name)
{
	AUTO_FREE char *key = xasprintf("%p %s", (const void *)class, name);
	return map_slot(&locator->members, key, strlen(key));
}

static struct member *find_member(struct locator *locator, const struct field_class *class,
				  const char *name)
{
	if (class->member_count <= FEW_MEMBERS) {
		for (size_t i = 0; i < class->member_count; i++) {
			if (streq(class->members[i].name, name))
				return &class->members[i];
		}
		return NULL;
	}
	if (!*member_slot(locator, class, class->members[0].name)) {
		for (size_t i = 0; i < class->member_count; i++)
			*member_slot(locator, class, class->members[i].name) = &class->members[i];
	}
	return *member_slot(locator, class, name);
}

static bool holds_asker(const struct search *search, const struct field_class *class)
{
	return search->origin == search->locator->scope && class->order < search->asker->order &&
	       search->asker->order <= class->last_order;
}

static bool is_decoded_before(const struct search *search, const struct field_class *class)
{
	return search->origin != search->locator->scope || class->order < search->asker->order;
}

static struct error *accept_target(struct search *search, struct field_class *target)
{
	const struct field_class *first = search->first_found;
	switch (search->asker->type) {
	case FIELD_OPTIONAL:
		if (target->type == FIELD_BOOL && search->asker->selected_by.count)
			return error_create(EINVAL, "is a boolean, but the optional has ranges");
		if (target->type == FIELD_BOOL)
			break;
		if (field_is_integer(target) && !search->asker->selected_by.count)
			return error_create(EINVAL,
					    "is an integer, but the optional has no ranges");
		/* fall through */
	case FIELD_VARIANT:
		if (!field_is_integer(target))
			return error_create(EINVAL, "is not an integer");
		break;
	default:
		/* TSDL lets a signed integer be a length; a negative one then fails to decode. */
		if (!field_is_integer(target) ||
		    (target->is_signed && search->locator->trace->dialect == DIALECT_CTF_2))
			return error_create(EINVAL, "is not an unsigned integer");
	}
	if (first && first->is_signed != target->is_signed)
		return error_create(EINVAL, "is signed in some options and unsigned in others");
	search->first_found = target;
	search->asker->located_signed = target->is_signed;
	target->saved_in = search->reg;
	return NULL;
}

static struct error *follow(struct search *search, struct field_class *class, size_t step);

static struct error *follow_options(struct search *search, struct field_class *variant, size_t step)
{
	if (holds_asker(search, variant)) {
		size_t low = 0, high = variant->member_count - 1;
		while (low < high) {
			size_t middle = (low + high) / 2;
			if (variant->members[middle].class->last_order < search->asker->order)
				low = middle + 1;
			else
				high = middle;
		}
		return follow(search, variant->members[low].class, step);
	}
	/* Each option is searched for the next name. */
	size_t count = variant->member_count;
	size_t name_bytes = step < search->length ? strlen(search->path[step]) : 0;
	if (!trace_class_count_steps(search->locator->trace, count, count * name_bytes))
		return trace_class_check_steps(search->locator->trace);
	for (size_t i = 0; i < count; i++)
		TRY(follow(search, variant->members[i].class, step));
	return NULL;
}

static struct error *follow(struct search *search, struct field_class *class, size_t step)
{
	if (!is_decoded_before(search, class))
		return error_create(EINVAL, "is not decoded before the field that needs it");
	switch (class->type) {
	case FIELD_VARIANT:
		return follow_options(search, class, step);
	case FIELD_ARRAY:
		if (!holds_asker(search, class))
			return error_create(EINVAL, "leads into another array");
		/* fall through */
	case FIELD_OPTIONAL:
		return follow(search, class->element, step);
	default:
		break;
	}
	if (step == search->length)
		return accept_target(search, class);
	const struct member *member =
		class->type == FIELD_STRUCT
			? find_member(search->locator, class, search->path[step])
			: NULL;
	if (!member)
		return error_create(EINVAL, "does not exist");
	if (member->namesake && is_decoded_before(search, class->members[member->namesake].class))
		return error_create(EINVAL, "is ambiguous: two members have that name");
	return follow(search, member->class, step + 1);
}

static uint32_t register_for(struct locator *locator, enum scope origin, const struct buffer *key)
{
	int owner = origin == SCOPE_PACKET_HEADER    ? OWNER_TRACE
		    : origin <= SCOPE_COMMON_CONTEXT ? OWNER_STREAM
						     : OWNER_EVENT;
	struct map *registers = &locator->registers[owner];
	void **slot = map_slot(registers, key->data, key->length);
	if (!*slot)
		*slot = (void *)(registers->count * OWNER_COUNT + owner);
	uint32_t reg = (uint32_t)(uintptr_t)*slot;
	locator->trace->register_count = MAX(locator->trace->register_count, reg + 1);
	return reg;
}

static struct error *resolve(struct locator *locator, struct field_class *asker)
{
	const struct location *location = &asker->location;
	struct search search = { locator, asker, .origin = location->origin };
	AUTO_VECTOR(const char *) path = { 0 };
	if (!location->absolute) {
		search.origin = locator->scope;
		for (size_t i = 0; i + 1 < locator->depth; i++)
			vector_push(&path, locator->names[i]);
	}
	for (size_t i = 0; i < location->length; i++) {
		if (location->path[i])
			vector_push(&path, location->path[i]);
		else if (!path.count--)
			return error_create(EINVAL, "its location goes above the scope's root");
	}
	search.path = path.items;
	search.length = path.count;

	AUTO_BUFFER key = { 0 };
	buffer_puts(&key, scope_name(search.origin));
	vector_for_each(name, &path) {
		buffer_putc(&key, '\0');
		buffer_puts(&key, *name);
	}
	if (!trace_class_count_steps(locator->trace, 0, key.length))
		return trace_class_check_steps(locator->trace);
	search.reg = asker->located_in = register_for(locator, search.origin, &key);

	struct error *err;
	if (search.origin > locator->scope)
		err = error_create(EINVAL, "is in a later scope");
	else if (!locator->roots[search.origin])
		err = error_create(EINVAL, "is in a scope that does not exist");
	else
		err = follow(&search, locator->roots[search.origin], 0);
	for (size_t i = 0; err && i < key.length; i++) {
		if (!key.data[i])
			key.data[i] = '.';
	}
	return error_prefix(err, "%s `%s`", asker->extent == EXTENT_DYNAMIC ? "length" : "selector",
			    buffer_string(&key));
}

static struct error *visit(struct locator *locator, struct field_class *class)
{
	if (field_has_location(class))
		TRY(resolve(locator, class));
	if (field_has_element(class))
		return visit(locator, class->element);
	for (size_t i = 0; field_has_members(class) && i < class->member_count; i++) {
		const struct member *member = &class->members[i];
		if (class->type == FIELD_VARIANT) {
			TRY(visit(locator, member->class));
			continue;
		}
		locator->names[locator->depth++] = member->name;
		TRY(error_prefix(visit(locator, member->class), "member `%s`", member->name));
		locator->depth--;
	}
	return NULL;
}

struct error *locator_resolve(struct locator *locator, enum scope scope, struct field_class *root)
{
	locator->roots[scope] = root;
	locator->scope = scope;
	locator->depth = 0;
	return root ? visit(locator, root) : NULL;
}
