/* The tables BEGIN..END, by/COLUMNS/BEGIN..END and those of rules: what their trackers share. */
#ifndef CTFFS_ANALYSES_PAIR_TABLE_H
#define CTFFS_ANALYSES_PAIR_TABLE_H

#include "engine/driver.h"

/* One class may be both. Its events then end one span, and begin the next. */
enum { EVENT_BEGINS = EVENT_FIRST_OWN, EVENT_ENDS, EVENT_ENDS_AND_BEGINS };

#define PAIR_BEGINS (BIT(EVENT_BEGINS) | BIT(EVENT_ENDS_AND_BEGINS))
#define PAIR_ENDS (BIT(EVENT_ENDS) | BIT(EVENT_ENDS_AND_BEGINS))

/* The trackers' values begin with one. */
struct pair_span {
	struct span span;
	uint32_t class; /* in pair_settings.classes: the one that its first event is of */
	uint32_t process; /* with named keys */
};

extern const struct tracker pairs_tracker, pairs_by_tracker;
extern const struct tracker shown_pairs_by_tracker; /* for those of the rules */

struct span_table *pair_table_of_rule(struct engine *engine, const struct span_rule *rule);

/* As span_table_find(). */
struct error *pair_table_find(struct engine *engine, const char *columns, const char *name,
			      struct span_table **ret);

/* Appends the pairs that names suggest, among the tables of the catalog that are @free. */
void pair_tables_suggest(struct span_tables *tables, struct engine *engine, const bool *is_free);

/* The first of a class's columns that a pair has. It has all from there on. */
size_t pair_first_column(const struct columns *columns, enum span_side side);

static inline const struct pair_settings *pair_settings_of(const struct run *run)
{
	return run->table->settings;
}

/* Makes @pair one that begins at the event at hand, which is of @class. */
static inline void pair_start(struct run *run, const struct pair_class *class,
			      struct pair_span *pair)
{
	span_start(run, &pair->span);
	pair->class = (uint32_t)(class - pair_settings_of(run)->classes.items);
}

/* Calls @take for each group in which the event at hand is of @side. */
static ALWAYS_INLINE void pair_take_side(struct run *run, enum span_side side,
					 void (*take)(struct run *run,
						      const struct pair_class *class))
{
	if (run->own->action == (side == SIDE_BEGIN ? EVENT_ENDS : EVENT_BEGINS))
		return;
	const struct table *table = run->meanings->catalog->classes[run->event->class].table;
	uint32_t taken = UINT32_MAX;
	vector_for_each(class, &pair_settings_of(run)->classes) {
		const struct picked_events *events = class->events;
		if (events->table != table || class->side != side || class->group == taken ||
		    (events->tests.count &&
		     !picked_events_pass(events,
					 event_finder_take(run->finder, run->event, FOUND_LAST))))
			continue;
		taken = class->group;
		take(run, class);
	}
}

/* Hashes the key columns of the event at hand, and returns whether it has them all. */
bool pair_hash_values(struct run *run, const struct pair_class *class, uint64_t *ret);

/* For the trackers. */
const struct bound_meaning *pair_bind(const struct span_table *table,
				      const struct meanings *meanings, uint32_t class);
const void *pair_add_columns(const struct span_table *table, struct catalog *catalog,
			     struct arena *arena, struct span_columns *columns);
struct text pair_name_row(const struct span_row *row);
void pair_fill_row(const struct span_row *row, struct datum *own);

#endif
