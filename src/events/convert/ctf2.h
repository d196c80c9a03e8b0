/* A selection as a trace: its own packets, beside generated CTF 2 metadata or the original. */
#ifndef CTFFS_CONVERT_CTF2_H
#define CTFFS_CONVERT_CTF2_H

#include "select/selection.h"

struct ctf2_file;

enum packet_form {
	PACKETS_AS_STORED, /* for the trace's own metadata */
	PACKETS_FOR_CTF2, /* rewritten where CTF 2 cannot describe them */
};

/* Appends the file `metadata`. */
void ctf2_metadata(const struct trace *trace, struct buffer *out);

/*
 * The packets of @original, whose stream must be selected: the file itself, or those of its
 * packets that overlap a narrowed selection. It does not wait for the whole index. Thread-safe once
 * made.
 */
struct error *ctf2_file_create(const struct selection *selection, struct data_file *original,
			       enum packet_form form, struct ctf2_file **ret);
void ctf2_file_destroy(struct ctf2_file *file);
uint64_t ctf2_file_size(const struct ctf2_file *file);
struct error *ctf2_file_read(struct ctf2_file *file, uint64_t offset, size_t size, char *out);

/* Whether that file has any packet. */
struct error *ctf2_file_exists(const struct selection *selection, const struct data_file *original,
			       bool *ret);

/* Adds what CTF 2 cannot express of the selected streams. */
struct error *ctf2_problems(const struct selection *selection, struct problems *ret);

#endif
