/* info/problems.txt */
#include "convert/conversion.h"
#include "report/report.h"

struct error *report_damage(struct selection *selection, struct problems *ret)
{
	struct trace_index *trace_index = selection->trace_index;
	TRY(trace_index_find_packets(trace_index));
	problems_merge(ret, &trace_index->trace_set->problems);
	/* An only stream answers for its trace's stray files too. */
	bool all_streams = selection->stream_count == trace_index->trace_set->streams.count;
	vector_for_each(file, &trace_index->trace_set->files) {
		if (!all_streams && !stream_set_has_file(&selection->set, *file))
			continue;
		problems_merge(ret, &trace_index->packets_by_file[(*file)->index].problems);
		/* Damage between the packets of a shared file is noted once, with the whole. */
		if (!all_streams && selection->set.is_one_stream && (*file)->whole)
			problems_merge(
				ret, &trace_index->packets_by_file[(*file)->whole->index].problems);
	}
	AUTO(unit_list) units;
	TRY(selection_count_units(selection, &units));
	vector_for_each(unit, &units.list) {
		const struct unit_index *unit_index = packet_unit_index(*unit);
		problems_merge(ret, &unit_index->problems);
	}
	return NULL;
}

struct error *report_check(struct selection *selection, struct buffer *out, bool *damage)
{
	AUTO_PROBLEMS problems = { 0 };
	TRY(report_damage(selection, &problems));
	*damage = problems_have_damage(&problems);
	TRY(conversion_problems(selection, &problems));
	problems_print(&problems, out);
	return NULL;
}

struct error *report_problems(struct selection *selection, struct buffer *out)
{
	return report_check(selection, out, &(bool){ false });
}
