#include "system/ties.h"

#include "engine/engine.h"

static bool has_end(const struct attribution *chapter, int64_t key, const struct span *turn)
{
	const struct chapter_event *list = chapter->events.list.items;
	const uint32_t *order = chapter->order.items;
	size_t count = chapter->order.count;
	for (size_t at = PARTITION_POINT(i, 0, count, list[order[i]].key < key);
	     at < count && list[order[at]].key == key; at++) {
		const struct chapter_event *event = &list[order[at]];
		if (action_is_switch(event->action) && event->thread == turn->thread &&
		    event->cpu == turn->cpu)
			return true;
	}
	return false;
}

static bool has_end_in(struct run *run, size_t chapter, const struct span *turn)
{
	AUTO_POINTER(bool) wanted = xcalloc(run->meanings->class_count, sizeof(*wanted));
	for (size_t i = 0; i < run->meanings->class_count; i++)
		wanted[i] = is_numbered(&run->meanings->classes[i]);
	struct attribution *memory = engine_take_memory(run->engine);
	run->finder->error = attribution_load(memory, chapter, run->key, wanted);
	bool is_found = !run->finder->error && has_end(memory, run->key, turn);
	engine_give_back(run->engine, memory);
	return is_found;
}

/*
 * A CPU's own events of one key come together, so a turn that began at this key would have ended by
 * now. Thus a key is searched at most once for each CPU, even if the clock stands still.
 */
bool turn_ends_now(struct run *run, const struct span *turn)
{
	if (turn->begin.key == run->key)
		return false;
	const struct chapters *chapters = run->engine->schedule->chapters;
	bool is_found = has_end(run->chapter, run->key, turn);
	for (size_t next = run->chapter->chapter + 1;
	     !is_found && !run->finder->error && next < chapters->list.count &&
	     chapters->list.items[next].range.begin.key == run->key;
	     next++)
		is_found = has_end_in(run, next, turn);
	return is_found;
}
