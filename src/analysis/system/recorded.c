#include "system/recorded.h"

#include "engine/engine.h"

/* Rows depend on no others, and a growing trace should not change the hash for nothing. */
#define TOLD_ACTIONS (SWITCHES | WAKES | BIT(EVENT_IRQ_ENTRY) | BIT(EVENT_SOFTIRQ_ENTRY))

static struct error *load(struct engine *engine, void **facts, uint64_t *hash)
{
	const struct meanings *meanings = engine->meanings;
	const uint64_t *counts = engine->schedule->selection->table_counts;
	uint64_t *recorded = *facts = xcalloc(meanings->trace_count, sizeof(*recorded));
	for (size_t i = 0; i < meanings->class_count; i++) {
		const struct class_meaning *meaning = &meanings->classes[i];
		if (counts[meanings->catalog->classes[i].table->index])
			recorded[meaning->trace] |= BIT(meaning->bound->action) & TOLD_ACTIONS;
	}
	*hash = hash_bytes(0, recorded, meanings->trace_count * sizeof(*recorded));
	return NULL;
}

const struct prescan recorded_prescan = { load, free };
