#include "paths/notices.h"

#include <inttypes.h>

#include "format/stamp.h"
#include "paths/node.h"
#include "plots/wording.h"
#include "select/mistakes.h"

void notices_deinit(struct notices *notices)
{
	arena_deinit(&notices->arena);
	free(notices->mistakes.items);
	map_deinit(&notices->seen);
}

static void add_mistake(struct notices *notices, const char *line)
{
	if (map_add(&notices->seen, line, strlen(line)))
		vector_push(&notices->mistakes, line);
}

/* Whether packets alone show that some event has a key of @from or later. */
static bool surely_reaches(const struct trace_index *trace_index, int64_t from)
{
	for (size_t i = 0; i < trace_index->trace_set->streams.count; i++) {
		const struct packet_list *list = &trace_index->stream_indexes[i].list;
		for (uint32_t packet = list->packet_count;
		     packet-- && packet_list_get(list, packet).min_key >= from;) {
			if (packet_list_get(list, packet).has_events)
				return true;
		}
	}
	return false;
}

static const char *describe_range(struct arena *arena, int64_t first, int64_t last)
{
	char first_date[DATE_SIZE], last_date[DATE_SIZE];
	date_to_text(first, first_date);
	date_to_text(last, last_date);
	uint64_t length = (uint64_t)last - (uint64_t)first;
	return arena_printf(arena, "from %s to %s UTC (0s to %s)", first_date, last_date,
			    word_time(arena, length, length));
}

static struct error *check_windows(struct notices *notices, const struct node *node)
{
	struct trace_index *trace_index = node->snapshot->trace_index;
	int64_t from, until, last;
	TRY(node_find_keys(node, &from, &until));
	bool is_early = until < trace_index->origin;
	/* A trace that is growing may yet get there. */
	bool may_be_late = !trace_index->trace_set->growing && !surely_reaches(trace_index, from);
	if (trace_index->origin == TIME_NONE || (!is_early && !may_be_late && from <= until))
		return NULL;
	TRY(trace_index_last_key(trace_index, &last));
	const char *fault = NULL;
	if (may_be_late && from > last)
		fault = "starts after the last event";
	else if (from > until)
		fault = node->windows.count > 1 ? "has no time in common with the one around it"
						: "does not end after it starts";
	else if (is_early)
		fault = "ends before the first event";
	if (fault)
		add_mistake(notices,
			    arena_printf(&notices->arena, "the window %s; the trace runs %s", fault,
					 describe_range(&notices->arena, trace_index->origin,
							MAX(last, trace_index->origin))));
	return NULL;
}

struct error *notices_add_mistakes(struct notices *notices, const struct node *node,
				   bool has_events)
{
	vector_for_each(test, &node->tests) {
		struct error *mistake = test_find_mistake(node->snapshot->trace_set, *test);
		if (mistake)
			add_mistake(notices, arena_strdup(&notices->arena, mistake->message));
		error_destroy(mistake);
	}
	return node->windows.count && !has_events ? check_windows(notices, node) : NULL;
}

struct error *notices_add_problems(struct notices *notices, const struct node *node)
{
	AUTO_PROBLEMS problems = { 0 };
	if (node->file && node->file->find_problems)
		TRY(node->file->find_problems(node, &problems));
	vector_for_each(problem, &problems.list)
		add_mistake(notices, arena_printf(&notices->arena, "%s: %s; %s", problem->file,
						  problem->what, problem->action));
	return NULL;
}

void notices_add_losses(struct notices *notices, const struct selection *selection,
			const struct losses *losses, int64_t from, int64_t until)
{
	from = MAX(from, selection->from);
	until = MIN(until, selection->until);
	vector_for_each(loss, &losses->list) {
		uint64_t id[] = { selection->streams[loss->stream].stream->rank, loss->packet,
				  loss->kind };
		if (MAX(loss->from, from) > MIN(loss->until, until) ||
		    !map_add(&notices->seen, id, sizeof(id)))
			continue;
		loss_totals_add(&notices->lost, loss);
		notices->lost_nearby |= loss->from < from || loss->until > until;
	}
}

const char *notices_loss_line(struct notices *notices)
{
	const char *lost = word_lost(&notices->arena, &notices->lost);
	return lost ? arena_printf(
			      &notices->arena,
			      "the tracer lost %s %s this part of the trace; see info/lost.csv",
			      lost, notices->lost_nearby ? "in or near" : "in")
		    : NULL;
}

char *damage_line(struct trace_index *trace_index)
{
	AUTO_PROBLEMS problems = { 0 };
	trace_index_known_damage(trace_index, &problems);
	const struct problem *first = problems_first_damage(&problems);
	return first ? xasprintf("the trace has problems, which `ctffs check` lists; one is %s: "
				 "offset %" PRIu64 ": %s; %s",
				 first->file, first->offset, first->what, first->action)
		     : NULL;
}
