/* info/problems.txt */
#include "convert/ctf2.h"
#include "report/report.h"

struct error *report_damage(struct selection *selection, struct problems *ret)
{
	struct ledger *ledger = selection->ledger;
	TRY(ledger_scan(ledger));
	problems_merge(ret, &ledger->archive->problems);
	bool all_streams = selection->lane_count == ledger->archive->streams.count;
	vector_for_each(source, &ledger->archive->sources) {
		if (all_streams || (*source)->stream == selection->lanes->stream)
			problems_merge(ret, &ledger->surveys[(*source)->index].problems);
	}
	CLEANUP(free_indirect) struct unit_list units;
	TRY(selection_size_units(selection, &units));
	vector_for_each(unit, &units.list) {
		const struct sizing *sizing = (*unit)->sizing;
		problems_merge(ret, &sizing->problems);
	}
	return NULL;
}

struct error *report_check(struct selection *selection, struct buffer *out, bool *damage)
{
	AUTO_PROBLEMS problems = { 0 };
	TRY(report_damage(selection, &problems));
	*damage = problems_have_damage(&problems);
	TRY(ctf2_problems(selection, &problems));
	problems_print(&problems, out);
	return NULL;
}

struct error *report_problems(struct selection *selection, struct buffer *out)
{
	return report_check(selection, out, &(bool){ false });
}
