/*
 * One data file, cut to a window: its events there and no others, in packets without padding.
 * docs/cuts.md has the rules. Thread-safe once made.
 */
#ifndef CTFFS_CONVERT_CUT_H
#define CTFFS_CONVERT_CUT_H

#include "convert/cut_layout.h"
#include "select/selection.h"

struct cut;

/* The stream of @original must be selected. It reads the window's packets to learn the size. */
struct error *cut_create(const struct selection *selection, const struct data_file *original,
			 enum packet_form form, struct cut **ret);
void cut_destroy(struct cut *cut);
uint64_t cut_size(const struct cut *cut);
struct error *cut_read(struct cut *cut, uint64_t offset, size_t size, char *out);

/* Adds where the cut of @original in ctf/ is not exact. Costs little if its layout allows that. */
struct error *cut_problems(const struct selection *selection, const struct data_file *original,
			   struct problems *ret);

#endif
