/* .ctffs/: the state of this process, which changes from one open to the next. */
#include <inttypes.h>

#include "paths/entries.h"
#include "paths/notices.h"
#include "paths/volume_private.h"
#include "snapshot/live_hint.h"

static void write_status(struct volume *volume, const struct snapshot *snapshot, struct buffer *out)
{
	uint64_t done, total;
	volume_progress(volume, &done, &total);
	buffer_puts(out, "trace: ");
	buffer_put_printable(out, volume->root->label);
	buffer_puts(out, "\nindex: ");
	struct store *store = volume->context.store;
	bool on_disk = store_is_writable(store) || store_is_open(store);
	buffer_put_printable(out, on_disk ? volume->index.path : "memory");
	buffer_printf(out,
		      "\nfollowing: %s\nthreads: %u\npackets found: %s\n"
		      "bytes indexed: %" PRIu64 "\nbytes in all: %" PRIu64 "\n"
		      "units sized: %" PRIu64 "\nblocks decoded: %" PRIu64 "\n",
		      volume->follower ? "yes" : "no", pool_threads(volume->context.pool),
		      snapshot->trace_index->scanned ? "yes" : "not yet", done, total,
		      (uint64_t)volume->context.units_decoded,
		      (uint64_t)volume->context.blocks_decoded);
	buffer_printf(out, "chapters replayed: %" PRIu64 "\n",
		      (uint64_t)volume->context.chapters_replayed);
	buffer_printf(out, "chapters scanned: %" PRIu64 "\nparts measured: %" PRIu64 "\n",
		      (uint64_t)volume->context.chapters_scanned,
		      (uint64_t)volume->context.parts_measured);
	buffer_printf(
		out,
		"directories read: %" PRIu64 "\nfiles examined: %" PRIu64 "\n"
		"packets ordered: %" PRIu64 "\n"
		"files hashed: %" PRIu64 "\n",
		(uint64_t)volume->root->directories_read, (uint64_t)volume->root->files_examined,
		(uint64_t)volume->context.packets_ordered, (uint64_t)volume->context.files_hashed);
}

static struct error *open_status(const struct node *node, struct content **ret)
{
	struct buffer text = { 0 };
	write_status(node->volume, node->snapshot, &text);
	*ret = content_of_text(node->snapshot, &text);
	return NULL;
}

static struct error *open_log(const struct node *node, struct content **ret)
{
	struct buffer text = { 0 };
	AUTO_FREE char *damage = damage_line(node->snapshot->trace_index);
	if (damage) {
		buffer_put_printable(&text, damage);
		buffer_putc(&text, '\n');
	}
	live_hint_write(node->snapshot->trace_set, &text);
	log_write(&node->volume->log, &text);
	*ret = content_of_text(node->snapshot, &text);
	return NULL;
}

static const struct file_ops status_file = { open_status, .is_volatile = true };
static const struct file_ops log_file = { open_log, .is_volatile = true };

static const struct fixed_entry entries[] = {
	{ "status", .file = &status_file },
	{ "log", .file = &log_file },
	{ NULL },
};

const struct directory_ops control_directory = { entries };
