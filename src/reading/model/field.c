#include "model/field.h"

bool range_set_contains(const struct range_set *set, wide_int value)
{
	for (size_t i = 0; i < set->count; i++) {
		if (value >= set->ranges[i].low && value <= set->ranges[i].high)
			return true;
	}
	return false;
}

const struct field_class *field_find_role(const struct field_class *class, enum role role)
{
	if (!class || class->roles & ROLE_BIT(role))
		return class;
	if (field_has_element(class))
		return field_find_role(class->element, role);
	for (size_t i = 0; field_has_members(class) && i < class->member_count; i++) {
		const struct field_class *found = field_find_role(class->members[i].class, role);
		if (found)
			return found;
	}
	return NULL;
}

const char *scope_name(enum scope scope)
{
	static const char *const names[SCOPE_COUNT] = {
		"packet-header",
		"packet-context",
		"event-record-header",
		"event-record-common-context",
		"event-record-specific-context",
		"event-record-payload",
	};
	return names[scope];
}
