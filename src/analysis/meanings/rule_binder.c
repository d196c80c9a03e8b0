#include "meanings/rule_binder.h"

#include <errno.h>

void rule_binder_deinit(struct rule_binder *binder)
{
	vector_for_each(picked, &binder->picked)
		picked_events_deinit(*picked);
	free(binder->picked.items);
	error_destroy(binder->mistake);
	arena_deinit(&binder->arena);
}

bool rule_binder_check(struct rule_binder *binder, const struct rule *rule, struct error *err)
{
	if (!err)
		return true;
	if (binder->mistake && (binder->mistake->code != ENOENT || err->code == ENOENT)) {
		error_destroy(err);
		return false;
	}
	error_destroy(binder->mistake);
	binder->mistake = rule_blame(binder->rules, rule, err);
	return false;
}

static bool add_tests(struct rule_binder *binder, struct picked_events *picked,
		      const struct rule *object)
{
	rule_for_each(test, object, "where") {
		if (!rule_binder_check(binder, test,
				       picked_events_add_test(picked, binder->catalog, test->text)))
			return false;
	}
	return true;
}

/* The tests are those of the two objects around @name. */
static void pick(struct rule_binder *binder, const struct rule *name, const struct rule *inner,
		 const struct rule *outer, struct picks *picks)
{
	struct picked_events *picked = ARENA_NEW(&binder->arena, struct picked_events, 1);
	vector_push(&binder->picked, picked);
	if (rule_binder_check(binder, name,
			      find_table(binder->catalog, name->text, &picked->table)) &&
	    add_tests(binder, picked, inner) && add_tests(binder, picked, outer))
		vector_push(&picks->list, picked);
}

struct picks rule_binder_pick(struct rule_binder *binder, const struct rule *object,
			      const char *key)
{
	struct picks picks = { 0 };
	rule_for_each(events, object, key) {
		if (events->text)
			pick(binder, events, events, object, &picks);
		rule_for_each(name, events, "event")
			pick(binder, name, events, object, &picks);
	}
	return picks;
}

size_t rule_binder_column(struct rule_binder *binder, struct table *table,
			  const struct rule *object, const char *key, bool is_needed,
			  const struct rule **named)
{
	size_t column = NO_COLUMN;
	rule_for_each(name, object, key) {
		struct error *err = find_column(binder->catalog, table, name->text, &column);
		*named = name;
		if (!err)
			break;
		if (is_needed && !rule_from(name->next, key))
			rule_binder_check(binder, name, err);
		else
			error_destroy(err);
	}
	return column;
}
