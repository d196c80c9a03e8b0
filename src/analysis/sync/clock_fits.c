/*
 * Hosts are settled one at a time, from the reference on, as in Prim's algorithm: next is the one
 * that a settled neighbour pins down best. When none is left that can be fitted, the first of the
 * others by name stays as it is, and is the reference of those that it reaches.
 */
#include "sync/clock_fits.h"

#include "sync/corridor.h"

/* More than any error that 64 bits hold, so that a bounded fit is always preferred. */
#define ERROR_UNKNOWN ((wide_int)INT64_MAX)

/* How wrong corrected times can be: by @ns from @first to @last, and by @ppb more outside. */
struct uncertainty {
	wide_int ns, ppb;
	wide_int first, last;
};

struct host {
	bool is_settled;
	const struct host *neighbour; /* that it is best fitted to so far, or NULL */
	const struct host *misfit; /* a settled one that no line joins it to, or NULL */
	const struct host *reference;
	struct clock_line line;
	struct uncertainty uncertainty;
};

struct fitter {
	const struct links *links;
	struct host *hosts;
	size_t count;
};

static uint32_t number_of(const struct fitter *fitter, const struct host *host)
{
	return (uint32_t)(host - fitter->hosts);
}

/* Adds the bounds that its segments to and from the settled @other put on the clock of @host. */
static void add_bounds(const struct fitter *fitter, const struct host *host,
		       const struct host *other, struct corridor *corridor)
{
	uint32_t own = number_of(fitter, host), far = number_of(fitter, other);
	const struct link *out = links_find(fitter->links, own, far);
	const struct link *in = links_find(fitter->links, far, own);
	for (size_t i = 0; out && i < out->transits.count; i++) {
		struct transit transit = out->transits.items[i];
		wide_int received = clock_line_apply(&other->line, transit.received);
		vector_push(&corridor->upper,
			    (struct bound){ transit.sent, received - transit.sent });
	}
	for (size_t i = 0; in && i < in->transits.count; i++) {
		struct transit transit = in->transits.items[i];
		wide_int sent = clock_line_apply(&other->line, transit.sent);
		vector_push(&corridor->lower,
			    (struct bound){ transit.received, sent - transit.received });
	}
}

static bool fit_line(struct corridor *corridor, struct clock_line *ret)
{
	return corridor_fit(corridor, ret) && ret->shift > INT64_MIN && ret->shift < INT64_MAX;
}

/* That of @line, if the truth lies in @corridor, which leads to a neighbour that has @inherited. */
static struct uncertainty uncertainty_of(const struct corridor *corridor,
					 const struct clock_line *line,
					 const struct uncertainty *inherited)
{
	if (!corridor_is_bounded(corridor))
		return (struct uncertainty){ ERROR_UNKNOWN };
	struct uncertainty own = {
		corridor_distance(corridor, line),
		1 + MAX(corridor->steepest - line->drift.ppb, line->drift.ppb - corridor->flattest),
		clock_line_apply(line, corridor->first),
		clock_line_apply(line, corridor->last),
	};
	wide_int outside = MAX(MAX(inherited->first - own.first, own.last - inherited->last), 0);
	own.ns += inherited->ns + (outside * inherited->ppb + NS_PER_S - 1) / NS_PER_S;
	own.ns = MIN(own.ns, ERROR_UNKNOWN);
	own.ppb += inherited->ppb;
	return own;
}

static void try_neighbour(const struct fitter *fitter, struct host *host,
			  const struct host *neighbour)
{
	AUTO(corridor) corridor = { host->line.drift.anchor };
	add_bounds(fitter, host, neighbour, &corridor);
	struct clock_line line;
	if (!fit_line(&corridor, &line)) {
		host->misfit = neighbour;
		return;
	}
	struct uncertainty uncertainty = uncertainty_of(&corridor, &line, &neighbour->uncertainty);
	if (host->neighbour && host->uncertainty.ns <= uncertainty.ns)
		return;
	host->neighbour = neighbour;
	host->reference = neighbour->reference;
	host->line = line;
	host->uncertainty = uncertainty;
}

/* The line that suits its best neighbour may reverse segments of another. One may suit all. */
static void suit_all_neighbours(const struct fitter *fitter, struct host *host)
{
	AUTO(corridor) all = { host->line.drift.anchor };
	for (const struct host *other = fitter->hosts; other < fitter->hosts + fitter->count;
	     other++) {
		if (other->is_settled && other->reference == host->reference)
			add_bounds(fitter, host, other, &all);
	}
	struct clock_line line, unused;
	if (corridor_contains(&all, &host->line) || !fit_line(&all, &line))
		return;
	AUTO(corridor) best = { all.anchor };
	add_bounds(fitter, host, host->neighbour, &best);
	corridor_fit(&best, &unused);
	host->line = line;
	host->uncertainty = uncertainty_of(&best, &line, &host->neighbour->uncertainty);
}

/* Returns the host to settle next, or NULL. */
static struct host *settle(const struct fitter *fitter, struct host *host)
{
	if (host->neighbour)
		suit_all_neighbours(fitter, host);
	else
		host->reference = host;
	host->is_settled = true;
	struct host *next = NULL;
	vector_for_each(link, &fitter->links->list) {
		struct host *sender = &fitter->hosts[link->sender];
		struct host *receiver = &fitter->hosts[link->receiver];
		if (sender->is_settled == receiver->is_settled)
			continue;
		struct host *other = sender->is_settled ? receiver : sender;
		if (sender == host || receiver == host)
			try_neighbour(fitter, other, host);
		if (other->neighbour &&
		    (!next || other->uncertainty.ns < next->uncertainty.ns ||
		     (other->uncertainty.ns == next->uncertainty.ns && other < next)))
			next = other;
	}
	return next;
}

static void settle_from(const struct fitter *fitter, struct host *reference)
{
	struct host *next = settle(fitter, reference);
	while (next)
		next = settle(fitter, next);
}

static struct error *find_anchors(const struct fitter *fitter, const struct host_clocks *clocks)
{
	struct trace_index *trace_index = clocks->selection->trace_index;
	TRY(trace_index_find_packets(trace_index));
	for (size_t i = 0; i < fitter->count; i++)
		fitter->hosts[i].line.drift.anchor = TIME_LAST;
	for (size_t rank = 0; rank < trace_index->trace_set->streams.count; rank++) {
		int64_t time = trace_index->stream_indexes[rank].first_time;
		struct drift *drift =
			&fitter->hosts[host_clocks_of_stream(clocks, rank)].line.drift;
		if (time != TIME_NONE)
			drift->anchor = MIN(drift->anchor, time);
	}
	return NULL;
}

static const struct host *reference_of(const struct fitter *fitter, const struct host *host)
{
	return host->neighbour ? host->reference : host->misfit ? host->misfit : fitter->hosts;
}

static enum fit_outcome outcome_of(const struct fitter *fitter, const struct host *host)
{
	if (host->neighbour)
		return host->uncertainty.ns < ERROR_UNKNOWN ? FIT_BOUNDED : FIT_ONE_WAY;
	return host == fitter->hosts ? FIT_REFERENCE : host->misfit ? FIT_NO_LINE : FIT_NO_SEGMENTS;
}

struct error *clock_fits_find(struct clock_fits *fits, struct host_clocks *clocks)
{
	TRY(host_clocks_need_links(clocks));
	size_t count = clocks->hosts.list.count;
	AUTO_POINTER(struct host) hosts = xcalloc(count, sizeof(*hosts));
	const struct fitter fitter = { &clocks->links, hosts, count };
	if (clocks->links.list.count)
		TRY(find_anchors(&fitter, clocks));
	const struct trace *const *traces = clocks->hosts.list.items;
	for (size_t i = 0; i < count; i++) {
		const struct host *host = &hosts[i];
		if (!host->is_settled)
			settle_from(&fitter, &hosts[i]);
		const struct trace *reference = traces[reference_of(&fitter, host) - hosts];
		vector_push(&fits->list,
			    (struct clock_fit){ arena_strdup(&fits->arena, trace_label(traces[i])),
						arena_strdup(&fits->arena, trace_label(reference)),
						outcome_of(&fitter, host), host->line,
						(int64_t)host->uncertainty.ns });
	}
	return NULL;
}

void clock_fits_deinit(struct clock_fits *fits)
{
	free(fits->list.items);
	arena_deinit(&fits->arena);
}

char *clock_fit_warning(const struct clock_fit *fit)
{
	switch (fit->outcome) {
	case FIT_ONE_WAY:
		return xasprintf("the TCP segments that join `%s` to `%s` go one way only, so it is"
				 " moved no more than puts them in order",
				 fit->host, fit->reference);
	case FIT_NO_SEGMENTS:
		return xasprintf(
			"`%s` is left as it is: it has no TCP segments in common with `%s`,"
			" directly or through other hosts",
			fit->host, fit->reference);
	case FIT_NO_LINE:
		return xasprintf(
			"`%s` is left as it is: no line fits, as no shift and drift put all"
			" its TCP segments with `%s` in order; a clock may have jumped",
			fit->host, fit->reference);
	default:
		return NULL;
	}
}

void clock_fits_encode(const struct clock_fits *fits, struct buffer *out)
{
	vector_for_each(fit, &fits->list) {
		varint_put_string(out, fit->host);
		varint_put_string(out, fit->reference);
		varint_put(out, fit->outcome);
		varint_put_change(out, 0, (int64_t)fit->line.shift);
		varint_put_change(out, 0, fit->line.drift.anchor);
		varint_put_change(out, 0, fit->line.drift.ppb);
		varint_put_change(out, 0, fit->error);
	}
}

void clock_fits_decode(struct clock_fits *fits, struct varint_reader *in)
{
	while (varint_more(in)) {
		AUTO_FREE char *host = varint_get_string(in);
		AUTO_FREE char *reference = varint_get_string(in);
		struct clock_fit fit = { arena_strdup(&fits->arena, host),
					 arena_strdup(&fits->arena, reference) };
		fit.outcome = varint_get(in);
		fit.line.shift = varint_get_change(in, 0);
		fit.line.drift.anchor = varint_get_change(in, 0);
		fit.line.drift.ppb = varint_get_change(in, 0);
		fit.error = varint_get_change(in, 0);
		vector_push(&fits->list, fit);
	}
}
