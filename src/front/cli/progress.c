#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/interrupt.h"

#define REDRAW_NS (NS_PER_S / 10)
#define CLEAR_LINE "\r\033[K"

static void draw_bar(const char *caption, uint64_t done, uint64_t total)
{
	static const char full[] = "########################################";
	const int width = (int)strlen(full);
	double fraction = total ? (double)done / (double)total : 1;
	AUTO_FREE char *line = xasprintf(CLEAR_LINE "%s[%-*.*s] %3d%% of %.1f MiB", caption, width,
					 (int)(fraction * width), full, (int)(fraction * 100),
					 (double)total / MIB);
	fputs(line, stderr);
}

static bool is_due(int64_t *next_draw)
{
	int64_t now = monotonic_ns();
	if (now < *next_draw)
		return false;
	*next_draw = now + REDRAW_NS;
	return true;
}

void progress_show_unpacking(uint64_t done, uint64_t total)
{
	static int64_t next_draw;
	if (done == total)
		fputs(CLEAR_LINE, stderr);
	else if (is_due(&next_draw))
		draw_bar("unpacking ", done, total);
}

static void draw(struct volume *volume, bool finished)
{
	uint64_t done, total;
	volume_progress(volume, &done, &total);
	if (total || finished)
		draw_bar("", done, total);
	else
		fputs(CLEAR_LINE "finding packets", stderr);
}

/* Long work asks often whether it is interrupted, which is as good as a timer. */
static bool tick(void *arg)
{
	struct progress *progress = arg;
	if (is_due(&progress->next_draw))
		draw(progress->volume, false);
	return false;
}

void progress_begin(struct progress *progress, struct volume *volume)
{
	*progress = (struct progress){ isatty(STDERR_FILENO) ? volume : NULL };
	if (progress->volume)
		interrupt_watch((struct interrupt){ tick, progress });
}

void progress_end(struct progress *progress, bool keep)
{
	if (!progress->volume)
		return;
	interrupt_watch((struct interrupt){ 0 });
	if (keep)
		draw(progress->volume, true);
	fputs(keep ? "\n" : CLEAR_LINE, stderr);
}
