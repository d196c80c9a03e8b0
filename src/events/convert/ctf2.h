/*
 * A selection as a trace: its own packets, beside generated CTF 2 metadata or the original. Under a
 * window, the data files are cuts instead (cut.h).
 */
#ifndef CTFFS_CONVERT_CTF2_H
#define CTFFS_CONVERT_CTF2_H

#include "convert/conversion.h"

struct ctf2_file;

/* Appends the file `metadata`. */
void ctf2_metadata(const struct trace *trace, struct conversion conversion, struct buffer *out);

/*
 * All packets of @original, whose stream must be selected. It does not wait for the whole index.
 * Thread-safe once made.
 */
struct error *ctf2_file_create(const struct selection *selection, struct data_file *original,
			       enum packet_form form, struct ctf2_file **ret);
void ctf2_file_destroy(struct ctf2_file *file);
uint64_t ctf2_file_size(const struct ctf2_file *file);
struct error *ctf2_file_read(struct ctf2_file *file, uint64_t offset, size_t size, char *out);

#endif
