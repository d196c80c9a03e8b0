/*
 * Every file is opened here. libdwfl would do it by itself, but outside the sysroot and with a
 * debuginfod server's help, so this uses libelf and libdw alone.
 */
#include "symbols/elf_lookup.h"

#include <errno.h>

#ifndef HAVE_LIBDW

struct error *elf_look_up(const struct sysroot *sysroot, const struct binary *binary,
			  enum address_kind kind, struct elf_question *questions, size_t count,
			  struct arena *arena)
{
	(void)sysroot, (void)binary, (void)kind, (void)questions, (void)count, (void)arena;
	return error_create(ENOTSUP, "this ctffs was built without libdw");
}

uint64_t elf_first_address(const struct sysroot *sysroot, const struct binary *binary)
{
	(void)sysroot, (void)binary;
	return ADDRESS_UNKNOWN;
}

#else

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/limits.h"
#include "symbols/demangle.h"
#include "symbols/elf_file.h"

/* The best symbol so far for one question. */
struct match {
	const char *name;
	uint64_t start; /* an offset, like the question's */
	unsigned char binding;
};

struct lookup {
	const struct sysroot *sysroot;
	enum address_kind kind;
	struct elf_question *questions;
	struct match *matches; /* like them */
	size_t count;
	struct arena *arena;
	const struct elf_file *binary; /* need not be open */
	uint64_t first_address; /* that of offset 0, in the file that is being read */
	struct error *unreadable; /* the first fault in debug information */
	/* Without a build id the file may be another build, in which few functions start alike. */
	bool needs_exact_start;
};

static uint64_t address_of(const struct lookup *lookup, size_t question)
{
	uint64_t offset = lookup->questions[question].offset;
	return lookup->first_address + offset - (lookup->kind == ADDRESS_OF_RETURN && offset);
}

/* prelink moves a library, and not its debug files. It leaves a program's functions in place. */
static void start_file(struct lookup *lookup, const struct elf_file *file)
{
	bool is_fixed = lookup->binary->elf && !lookup->binary->is_relocatable;
	lookup->first_address = (is_fixed ? lookup->binary : file)->first_address;
}

static void note_unreadable(struct lookup *lookup, const struct elf_file *file, const char *cause)
{
	if (!lookup->unreadable)
		lookup->unreadable =
			error_create(ENOEXEC, "the debug information in %s%s cannot be read: %s",
				     lookup->sysroot->path, file->path, cause);
}

static size_t first_question_from(const struct lookup *lookup, uint64_t address)
{
	return PARTITION_POINT(i, 0, lookup->count, address_of(lookup, i) < address);
}

static bool is_better(const struct match *offer, const struct match *match)
{
	if (!match->name || offer->start != match->start)
		return !match->name || offer->start > match->start;
	return offer->binding == STB_GLOBAL && match->binding != STB_GLOBAL;
}

static void offer_symbol(struct lookup *lookup, const GElf_Sym *symbol, const char *name)
{
	const struct match offer = { name, symbol->st_value - lookup->first_address,
				     GELF_ST_BIND(symbol->st_info) };
	uint64_t size = lookup->needs_exact_start ? 1 : MAX(symbol->st_size, 1);
	for (size_t i = first_question_from(lookup, symbol->st_value);
	     i < lookup->count && address_of(lookup, i) - symbol->st_value < size; i++) {
		if (is_better(&offer, &lookup->matches[i]))
			lookup->matches[i] = offer;
	}
}

static void offer_table(struct lookup *lookup, Elf *elf, Elf_Data *table, size_t strings)
{
	int type = lookup->kind == ADDRESS_IN_DATA ? STT_OBJECT : STT_FUNC;
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
		/* One that is undefined but has a value is a library's, at its entry in the PLT. */
		const char *name = GELF_ST_TYPE(symbol.st_info) == type && symbol.st_value
					   ? elf_strptr(elf, strings, symbol.st_name)
					   : NULL;
		if (name && *name && symbol.st_value >= lookup->first_address)
			offer_symbol(lookup, &symbol, name);
	}
}

static void offer_symbols(struct lookup *lookup, const struct elf_file *file)
{
	start_file(lookup, file);
	Elf *elf = file->elf;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			offer_table(lookup, elf, elf_getdata(section, NULL), header.sh_link);
	}
}

static const char *put_source(struct lookup *lookup, Dwarf_Die *unit, const char *file, int number)
{
	Dwarf_Attribute attribute;
	const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	if (*file == '/' || !directory || *directory != '/')
		return arena_printf(lookup->arena, "%s:%d", file, number);
	return arena_printf(lookup->arena, "%s/%s:%d", directory, file, number);
}

/* Of the call that @inlined stands for; or NULL. */
static const char *find_call(struct lookup *lookup, Dwarf_Die *unit, Dwarf_Die *inlined)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index, number;
	Dwarf_Files *files;
	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &index) != 0 ||
	    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number) != 0 ||
	    dwarf_getsrcfiles(unit, &files, NULL) != 0)
		return NULL;
	const char *file = dwarf_filesrc(files, index, NULL, NULL);
	return file && number ? put_source(lookup, unit, file, (int)number) : NULL;
}

static void answer_inlined(struct lookup *lookup, Dwarf_Die *unit, Dwarf_Die *inlined)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(inlined, next, &base, &start, &end)) > 0;) {
		for (size_t i = first_question_from(lookup, start);
		     i < lookup->count && address_of(lookup, i) < end; i++) {
			if (lookup->questions[i].source)
				lookup->questions[i].source = find_call(lookup, unit, inlined);
		}
	}
}

/*
 * Code that was inlined gets the line of its outermost call, which is in the function that has the
 * symbol. So a tracepoint is where the program has it, and not in LTTng's headers.
 */
static void find_inlined(struct lookup *lookup, Dwarf_Die *unit, Dwarf_Die *parent, int depth)
{
	Dwarf_Die child;
	for (int status = dwarf_child(parent, &child); !status && depth < LIMIT_NESTING;
	     status = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);
		Dwarf_Addr start;
		bool is_discarded = dwarf_lowpc(&child, &start) == 0 && !start;
		if (tag == DW_TAG_inlined_subroutine)
			answer_inlined(lookup, unit, &child);
		else if (!is_discarded)
			find_inlined(lookup, unit, &child, depth + 1);
	}
}

static const char *find_source(struct lookup *lookup, Dwarf_Die *unit, size_t question)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address_of(lookup, question));
	const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
	Dwarf_Addr start;
	int number;
	/* A row from before the function is another's. ARM sets the low bit of Thumb functions. */
	if (!file || dwarf_lineno(line, &number) != 0 || number <= 0 ||
	    dwarf_lineaddr(line, &start) != 0 ||
	    (start | 1) < lookup->first_address + lookup->matches[question].start)
		return NULL;
	return put_source(lookup, unit, file, number);
}

static bool has_unreadable_lines(Dwarf_Die *unit)
{
	Dwarf_Lines *lines;
	size_t count;
	return dwarf_hasattr(unit, DW_AT_stmt_list) && dwarf_getsrclines(unit, &lines, &count) != 0;
}

/* Not every compiler writes .debug_aranges, so each unit is asked for its ranges. */
static void find_sources_in_unit(struct lookup *lookup, const struct elf_file *file,
				 Dwarf_Die *unit)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;
	bool has_any = false;
	while ((next = dwarf_ranges(unit, next, &base, &start, &end)) > 0) {
		/* The linker leaves what it has discarded at 0. */
		for (size_t i = first_question_from(lookup, start);
		     start && i < lookup->count && address_of(lookup, i) < end; i++) {
			if (!lookup->matches[i].name || lookup->questions[i].source)
				continue;
			if (has_unreadable_lines(unit)) {
				note_unreadable(lookup, file, dwarf_errmsg(-1));
				return;
			}
			lookup->questions[i].source = find_source(lookup, unit, i);
			has_any = true;
		}
	}
	if (next < 0)
		note_unreadable(lookup, file, dwarf_errmsg(-1));
	if (has_any && lookup->kind != ADDRESS_OF_FUNCTION)
		find_inlined(lookup, unit, unit, 0);
}

/* That is the one attribute that its lines depend on. From DWARF 5 on, dwz leaves it be. */
static bool has_shared_directory(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	unsigned int form = dwarf_whatform(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	return form == DW_FORM_GNU_strp_alt || form == DW_FORM_strp_sup;
}

static void find_sources(struct lookup *lookup, struct elf_file *file)
{
	Dwarf *dwarf = elf_file_dwarf(file);
	if (!dwarf) {
		if (elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info"))
			note_unreadable(lookup, file, dwarf_errmsg(-1));
		return;
	}
	if (!elf_file_has_whole_strings(file)) {
		note_unreadable(lookup, file, "its last string has no end");
		return;
	}
	start_file(lookup, file);
	AUTO(elf_file) shared = ELF_FILE_NONE;
	bool is_whole = elf_file_attach_shared_dwarf(file, lookup->sysroot, &shared);
	Dwarf_Die unit;
	Dwarf_CU *at = NULL;
	int status;
	while ((status = dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL)) == 0) {
		if (!unit.addr)
			note_unreadable(lookup, file, "a unit is of an unknown version or type");
		else if (is_whole || !has_shared_directory(&unit))
			find_sources_in_unit(lookup, file, &unit);
		else
			note_unreadable(lookup, file, "the file that dwz made for it is missing");
	}
	/* libdw gives no cause where it has dropped a section that it could not decompress. */
	if (status < 0 || (!at && elf_file_section(file, ".debug_info")))
		note_unreadable(lookup, file,
				"its units are damaged, or compressed in an unknown way");
}

/* Takes both, of which either may be NULL. */
static struct error *join_errors(struct error *first, struct error *second)
{
	if (!first || !second)
		return first ? first : second;
	second = error_prefix(second, "%s; also", first->message);
	error_destroy(first);
	return second;
}

uint64_t elf_first_address(const struct sysroot *sysroot, const struct binary *binary)
{
	AUTO(elf_file) file = ELF_FILE_NONE;
	error_destroy(elf_file_open_binary(&file, sysroot, binary));
	if (!file.elf && !elf_file_open_debug(&file, sysroot, binary, &ELF_FILE_NONE))
		return ADDRESS_UNKNOWN;
	return file.first_address;
}

struct error *elf_look_up(const struct sysroot *sysroot, const struct binary *binary,
			  enum address_kind kind, struct elf_question *questions, size_t count,
			  struct arena *arena)
{
	AUTO(elf_file) file = ELF_FILE_NONE;
	AUTO(elf_file) debug = ELF_FILE_NONE;
	struct error *err = elf_file_open_binary(&file, sysroot, binary);
	if (!elf_file_open_debug(&debug, sysroot, binary, &file) && err)
		return err;
	AUTO_POINTER(struct match) matches = xcalloc(count, sizeof(*matches));
	struct lookup lookup = {
		.sysroot = sysroot,
		.kind = kind,
		.questions = questions,
		.matches = matches,
		.count = count,
		.arena = arena,
		.binary = &file,
		.needs_exact_start = kind == ADDRESS_OF_FUNCTION && !binary->build_id,
	};
	AUTO(elf_file) mini = ELF_FILE_NONE;
	struct error *mini_err = debug.elf ? NULL : elf_file_open_mini_debug(&mini, &file);
	if (mini_err)
		note_unreadable(&lookup, &file, mini_err->message);
	error_destroy(mini_err);
	offer_symbols(&lookup, &debug);
	offer_symbols(&lookup, &file);
	offer_symbols(&lookup, &mini);
	size_t unnamed = 0;
	for (size_t i = 0; i < count; i++) {
		questions[i].name = matches[i].name ? demangle(arena, matches[i].name) : NULL;
		questions[i].start = matches[i].start;
		/* Nobody misses the name of a variable within a system's library. */
		unnamed += !matches[i].name && kind != ADDRESS_IN_DATA;
	}
	if (kind != ADDRESS_IN_DATA)
		find_sources(&lookup, &debug);
	if (kind != ADDRESS_IN_DATA && !debug.dwarf)
		find_sources(&lookup, &file);
	/* To have only the debug files is usual, but another build in the binary's place is not. */
	if (err && (err->code == ESTALE || unnamed))
		return join_errors(error_prefix(err, "only its debug file is used"),
				   lookup.unreadable);
	error_destroy(err);
	err = unnamed && !debug.elf
		      ? error_create(ENODATA, "some are stripped, and there is no debug file")
		      : NULL;
	return join_errors(err, lookup.unreadable);
}

#endif
