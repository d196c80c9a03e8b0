/* info/sync.csv */
#include <inttypes.h>

#include "report/report.h"
#include "sync/clock_fits.h"

static void put_counts(struct buffer *out, const struct links *links, uint32_t host)
{
	uint64_t matches = 0, reversed = 0;
	vector_for_each(link, &links->list) {
		if (link->sender == host || link->receiver == host) {
			matches += link->matches;
			reversed += link->reversed;
		}
	}
	buffer_printf(out, ",%" PRIu64 ",%" PRIu64 ",", matches, reversed);
}

static void put_row(struct buffer *out, const struct links *links, uint32_t host,
		    const struct clock_fit *fit)
{
	escape_string(out, STYLE_CSV, fit->host);
	buffer_putc(out, ',');
	escape_string(out, STYLE_CSV, fit->reference);
	put_counts(out, links, host);
	if (clock_fit_has_line(fit))
		buffer_printf(out, "%" PRId64 ",%" PRId64 ",", (int64_t)fit->line.shift,
			      fit->line.drift.ppb);
	else
		buffer_puts(out, ",,");
	if (fit->outcome == FIT_BOUNDED)
		buffer_printf(out, "%" PRId64, fit->error);
	buffer_putc(out, '\n');
}

struct error *report_sync(struct selection *selection, struct host_clocks *clocks,
			  struct buffer *out)
{
	AUTO(clock_fits) found = { 0 };
	TRY(clocks->applied ? host_clocks_need_links(clocks) : clock_fits_find(&found, clocks));
	const struct clock_fits *fits = clocks->applied ? clocks->applied : &found;
	AUTO_MAP by_host = { 0 };
	vector_for_each(fit, &fits->list)
		map_put(&by_host, fit->host, fit);
	buffer_puts(out, "trace,reference,matches,reversed,shift_ns,drift_ppb,error_ns\n");
	for (uint32_t host = 0; host < clocks->hosts.list.count; host++) {
		if (!selection->set.is_one_stream &&
		    !stream_set_has_trace(&selection->set, clocks->hosts.list.items[host]))
			continue;
		/* While following, a host may have come since the fits were applied. */
		const struct clock_fit late = { trace_label(clocks->hosts.list.items[host]),
						fits->list.count ? fits->list.items[0].host : "",
						FIT_NO_SEGMENTS };
		const struct clock_fit *fit = map_get(&by_host, late.host);
		if (!fit || fit->outcome != FIT_REFERENCE)
			put_row(out, &clocks->links, host, fit ? fit : &late);
	}
	return NULL;
}
