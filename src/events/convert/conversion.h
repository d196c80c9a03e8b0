/*
 * Decides how ctf/ and ctf2/ write a selection, so that a copy of them lacks no events without
 * saying so. Thread-safe.
 */
#ifndef CTFFS_CONVERT_CONVERSION_H
#define CTFFS_CONVERT_CONVERSION_H

#include "convert/cut_layout.h"
#include "select/selection.h"

struct conversion {
	enum packet_form form;
	bool is_cut; /* see cut.h; else ctf2.h */
};

/* For ctf2/, where one metadata file describes all streams of @trace. */
struct error *conversion_for_ctf2(struct selection *selection, const struct trace *trace,
				  struct conversion *ret);

/* For a data file whose stream is selected. @form is PACKETS_AS_STORED or PACKETS_FOR_CTF2. */
struct error *conversion_for_file(struct selection *selection, const struct data_file *file,
				  enum packet_form form, struct conversion *ret);

struct converted_file {
	bool exists;
	bool is_incomplete; /* it lacks events and cannot say so: see trace/incomplete.h */
};

struct error *conversion_describe(struct selection *selection, const struct data_file *file,
				  enum packet_form form, struct converted_file *ret);

/* Adds what CTF 2 cannot express of the selected streams, and where a cut is not exact. */
struct error *conversion_problems(const struct selection *selection, struct problems *ret);

#endif
