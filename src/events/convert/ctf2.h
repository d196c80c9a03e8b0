/*
 * A selection as a trace: its own packets, beside generated CTF 2 metadata or the original. Under a
 * window, the data files are cuts instead (cut.h).
 */
#ifndef CTFFS_CONVERT_CTF2_H
#define CTFFS_CONVERT_CTF2_H

#include "convert/cut_layout.h"
#include "select/selection.h"

struct ctf2_file;

/* Whether a window leaves only these keys, both included. */
static inline bool keys_make_cut(int64_t from, int64_t until)
{
	return from != INT64_MIN || until != INT64_MAX;
}

/* CTF 2 carries no clock from one packet to the next, but a cut gives each a whole timestamp. */
bool ctf2_is_always_cut(const struct trace *trace);

/* Appends the file `metadata`. */
void ctf2_metadata(const struct trace *trace, bool is_cut, struct buffer *out);

/*
 * All packets of @original, whose stream must be selected. It does not wait for the whole index.
 * Thread-safe once made.
 */
struct error *ctf2_file_create(const struct selection *selection, struct data_file *original,
			       enum packet_form form, struct ctf2_file **ret);
void ctf2_file_destroy(struct ctf2_file *file);
uint64_t ctf2_file_size(const struct ctf2_file *file);
struct error *ctf2_file_read(struct ctf2_file *file, uint64_t offset, size_t size, char *out);

/* Adds what CTF 2 cannot express of the selected streams, and where a cut is not exact. */
struct error *ctf2_problems(const struct selection *selection, struct problems *ret);

#endif
