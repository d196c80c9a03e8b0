#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/buffer.h"
#include "base/codec.h"
#include "base/limits.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

void elf_file_deinit(struct elf_file *file)
{
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	close_at(&file->fd);
	free(file->image);
	free(file->path);
	free(file->build_id);
	*file = ELF_FILE_NONE;
}

static char *hexadecimal(const void *bytes, ssize_t size)
{
	struct buffer text = { 0 };
	for (ssize_t i = 0; i < size; i++)
		buffer_printf(&text, "%02x", ((const uint8_t *)bytes)[i]);
	return size > 0 ? buffer_take(&text) : NULL;
}

static bool find_segments(struct elf_file *file)
{
	file->first_address = UINT64_MAX;
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		file->first_address = MIN(file->first_address, segment.p_vaddr);
		file->end_address = MAX(file->end_address, segment.p_vaddr + segment.p_memsz);
	}
	return file->first_address < file->end_address;
}

/* @file needs elf_file_deinit() either way. */
static struct error *open_elf(struct elf_file *file, const struct sysroot *sysroot,
			      const char *path)
{
	TRY(sysroot_open(sysroot, path, &file->fd));
	file->path = xstrdup(path);
	elf_version(EV_CURRENT);
	/* Not mapped, so that a file which is cut short meanwhile raises no signal. */
	file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	GElf_Ehdr header;
	if (!gelf_getehdr(file->elf, &header))
		return error_create(ENOEXEC, "it is not an ELF file");
	/* A debug link could lead to /proc/kcore, whose CRC would take days. */
	if (header.e_type == ET_CORE)
		return error_create(ENOEXEC, "it is a core dump");
	file->is_relocatable = header.e_type == ET_DYN;
	const void *id = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
	file->build_id = hexadecimal(id, size);
	return NULL;
}

/*
 * A small change leaves a binary's size as it was, so its date is the better sign. That of a copy
 * in a sysroot says nothing.
 */
static struct error *check_size_and_date(const struct elf_file *file, const struct sysroot *sysroot,
					 const struct binary *binary)
{
	struct stat status;
	if (fstat(file->fd, &status) != 0)
		return error_from_errno("its size");
	uint64_t size = binary->size_is_of_file ? (uint64_t)status.st_size
						: file->end_address - file->first_address;
	if (size != binary->size && (binary->size_is_of_file || binary->size_is_exact))
		return error_create(ESTALE, "its size is %" PRIu64 ", but the trace's is %" PRIu64,
				    size, binary->size);
	wide_int changed = (wide_int)status.st_ctim.tv_sec * NS_PER_S + status.st_ctim.tv_nsec;
	if (!sysroot->is_given && changed > binary->first_reported)
		return error_create(ESTALE, "it is newer than the trace, which has no build id for "
					    "it; if it is the same build, use -o sysroot=/");
	return NULL;
}

static struct error *check_binary(struct elf_file *file, const struct sysroot *sysroot,
				  const struct binary *binary)
{
	size_t section_count;
	if (!find_segments(file) || elf_getshdrnum(file->elf, &section_count) != 0 ||
	    !section_count)
		return error_create(ENOEXEC, "it is damaged, or has no segments or sections");
	if ((binary->build_id || binary->lacks_build_id) &&
	    !streq_or_null(file->build_id, binary->build_id))
		return error_create(ESTALE, "its build id is %s, but the trace's is %s",
				    file->build_id ? file->build_id : "none",
				    binary->build_id ? binary->build_id : "none");
	if (binary->build_id)
		return NULL;
	if (!binary->debug_link)
		return check_size_and_date(file, sysroot, binary);
	GElf_Word crc;
	if (!dwelf_elf_gnu_debuglink(file->elf, &crc) || crc != binary->debug_crc)
		return error_create(ESTALE, "its debug link is not the trace's");
	return NULL;
}

struct error *elf_file_open_binary(struct elf_file *file, const struct sysroot *sysroot,
				   const struct binary *binary)
{
	struct error *err = open_elf(file, sysroot, binary->path);
	if (!err)
		err = check_binary(file, sysroot, binary);
	if (err)
		elf_file_deinit(file);
	return err;
}

static bool has_crc(int fd, uint32_t wanted)
{
	AUTO_POINTER(uint8_t) block = xmalloc(MIB);
	unsigned long crc = 0;
	off_t offset = 0;
	for (ssize_t size; (size = pread(fd, block, MIB, offset)) > 0; offset += size)
		crc = crc32_z(crc, block, (size_t)size);
	return crc == wanted;
}

/* Opens @path, which it frees, if that has @build_id, or for want of one @crc. */
static bool try_path(struct elf_file *file, const struct sysroot *sysroot, char *path,
		     const char *build_id, uint32_t crc)
{
	struct error *err = open_elf(file, sysroot, path);
	bool fits = !err &&
		    (build_id ? streq_or_null(file->build_id, build_id) : has_crc(file->fd, crc));
	if (!fits)
		elf_file_deinit(file);
	error_destroy(err);
	free(path);
	return fits;
}

static bool try_build_id(struct elf_file *file, const struct sysroot *sysroot, const char *id)
{
	return id &&
	       try_path(file, sysroot,
			xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2), id, 0);
}

static int directory_length(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? (int)(slash - path) : 0;
}

bool elf_file_open_debug(struct elf_file *file, const struct sysroot *sysroot,
			 const struct binary *binary, const struct elf_file *own)
{
	static const struct {
		const char *before, *after; /* the binary's directory */
	} places[] = { { "", "" }, { "", "/.debug" }, { DEBUG_DIRECTORY, "" } };
	const char *id = binary->build_id ? binary->build_id : own->build_id;
	GElf_Word crc = binary->debug_crc;
	const char *link = binary->debug_link;
	if (!link && own->elf)
		link = dwelf_elf_gnu_debuglink(own->elf, &crc);
	bool found = try_build_id(file, sysroot, id);
	for (size_t i = 0; !found && link && i < ARRAY_SIZE(places); i++) {
		char *path =
			xasprintf("%s%.*s%s/%s", places[i].before, directory_length(binary->path),
				  binary->path, places[i].after, link);
		found = try_path(file, sysroot, path, id, crc);
		/* The link may have the binary's own name. */
		if (found && own->elf && streq(file->path, own->path)) {
			elf_file_deinit(file);
			found = false;
		}
	}
	if (found && !find_segments(file))
		elf_file_deinit(file);
	return file->elf;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
	size_t names;
	if (!file->elf || elf_getshdrstrndx(file->elf, &names) != 0)
		return NULL;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    streq_or_null(elf_strptr(file->elf, names, header.sh_name), name))
			return section;
	}
	return NULL;
}

struct error *elf_file_open_mini_debug(struct elf_file *file, const struct elf_file *own)
{
	static const struct storage xz = { .compression = COMPRESSION_XZ };
	Elf_Data *data = elf_rawdata(elf_file_section(own, ".gnu_debugdata"), NULL);
	if (!data || !data->d_size)
		return NULL;
	AUTO_BUFFER image = { 0 };
	struct error *err =
		storage_unpack(&xz, data->d_buf, data->d_size, LIMIT_MINI_DEBUG, &image);
	if (err)
		return error_prefix(err, ".gnu_debugdata");
	size_t size = image.length;
	file->image = buffer_take(&image);
	file->elf = elf_memory(file->image, size);
	if (elf_kind(file->elf) != ELF_K_ELF) {
		elf_file_deinit(file);
		return error_create(ENOEXEC, ".gnu_debugdata holds no ELF file");
	}
	if (!find_segments(file))
		file->first_address = own->first_address;
	return NULL;
}

Dwarf *elf_file_dwarf(struct elf_file *file)
{
	if (file->elf && !file->dwarf)
		file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	return file->dwarf;
}

bool elf_file_has_whole_strings(const struct elf_file *file)
{
	static const char *const names[] = { ".debug_str", ".debug_line_str", ".zdebug_str",
					     ".zdebug_line_str" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		Elf_Data *data = elf_getdata(elf_file_section(file, names[i]), NULL);
		if (data && data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
			return false;
	}
	return true;
}

bool elf_file_attach_shared_dwarf(struct elf_file *owner, const struct sysroot *sysroot,
				  struct elf_file *file)
{
	const char *name;
	const void *bytes = NULL;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(owner->dwarf, &name, &bytes);
	if (size <= 0)
		return true;
	AUTO_FREE char *id = hexadecimal(bytes, size);
	int length = *name == '/' ? 0 : directory_length(owner->path);
	if (!try_build_id(file, sysroot, id))
		try_path(file, sysroot, xasprintf("%.*s/%s", length, owner->path, name), id, 0);
	bool is_usable = elf_file_dwarf(file) && elf_file_has_whole_strings(file) &&
			 dwelf_dwarf_gnu_debugaltlink(file->dwarf, &name, &bytes) <= 0;
	/* Given none, libdw would look for it by itself, outside the sysroot. */
	dwarf_setalt(owner->dwarf, is_usable ? file->dwarf : owner->dwarf);
	return is_usable;
}
