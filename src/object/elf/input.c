/*
 * Reads ar archives. libelf does not read thin ones, whose members are only named and lie
 * elsewhere, and the two kinds differ by so little that both are read here.
 */
#include "object/elf/input.h"

#include <ar.h>
#include <limits.h>
#include <stdio.h>

#include "base/unpack.h"
#include "object/elf/module.h"

#define THIN_MAGIC "!<thin>\n"
#define FIELD(header, name) \
	pd_bytes_trim((struct pd_bytes){ (const uint8_t *)(header)->name, sizeof((header)->name) })

struct member {
	struct pd_bytes name, contents;
	/* It is the archive's symbol table or its table of long names, and not a file. */
	bool is_table;
};

struct pd_input pd_input_over(const char *path, struct pd_bytes image)
{
	const bool is_thin = pd_bytes_starts(image, THIN_MAGIC);
	return (struct pd_input){
		.path = path,
		.is_archive = is_thin || pd_bytes_starts(image, ARMAG),
		.image = image,
		.offset = SARMAG,
		.is_thin = is_thin,
	};
}

void pd_input_take(const char *path, struct pd_mapping *mapping, struct pd_input *ret)
{
	*ret = pd_input_over(path, mapping->bytes);
	ret->mapping = *mapping;
	*mapping = (struct pd_mapping){ 0 };
}

struct pd_error *pd_input_open(const char *path, struct pd_input *ret)
{
	*ret = (struct pd_input){ 0 };
	PD_SCOPED(pd_mapping) mapping = { 0 };
	PD_TRY(pd_mapping_open(path, &mapping));
	if (pd_is_compressed_module(path))
		PD_TRY(pd_mapping_unpack(path, &mapping));
	pd_input_take(path, &mapping, ret);
	return NULL;
}

void pd_input_deinit(struct pd_input *input)
{
	pd_mapping_deinit(&input->member);
	pd_mapping_deinit(&input->mapping);
}

/* GNU ar writes "name/" or "/OFFSET" into a table; BSD ar writes "#1/LENGTH" and the name next. */
static bool read_name(const struct pd_input *input, struct member *member)
{
	uint64_t number;
	struct pd_bytes rest;
	if (pd_bytes_starts(member->name, "#1/")) {
		if (!pd_parse_decimal(pd_bytes_skip(member->name, 3), &number) ||
		    number > member->contents.size)
			return false;
		member->name = pd_bytes_head(member->contents, number);
		member->contents = pd_bytes_skip(member->contents, number);
	} else if (pd_bytes_starts(member->name, "/")) {
		struct pd_bytes digits = pd_bytes_skip(member->name, 1);
		return pd_parse_decimal(pd_bytes_word(&digits), &number) &&
		       pd_bytes_cut(
			       pd_bytes_head(pd_bytes_skip(input->long_names, number), PATH_MAX),
			       "/\n", &member->name, &rest);
	} else {
		pd_bytes_cut(member->name, "/", &member->name, &rest);
	}
	member->is_table = pd_bytes_starts(member->name, "__.SYMDEF");
	return true;
}

/* Reads the member at input->offset and moves past it. Returns NULL, or what is wrong. */
static const char *read_member(struct pd_input *input, struct member *ret)
{
	const struct pd_bytes rest = pd_bytes_skip(input->image, input->offset);
	const struct ar_hdr *header = (const struct ar_hdr *)rest.data;
	uint64_t size;
	if (rest.size < sizeof(*header))
		return "the archive is truncated";
	if (memcmp(header->ar_fmag, ARFMAG, sizeof(header->ar_fmag)) != 0 ||
	    !pd_parse_decimal(FIELD(header, ar_size), &size))
		return "a member's header is damaged";

	ret->name = FIELD(header, ar_name);
	ret->is_table = pd_bytes_is(ret->name, "/") || pd_bytes_is(ret->name, "//") ||
			pd_bytes_is(ret->name, "/SYM64/");
	if (input->is_thin && !ret->is_table)
		size = 0;
	if (size > rest.size - sizeof(*header))
		return "the archive is truncated";
	ret->contents = (struct pd_bytes){ rest.data + sizeof(*header), size };
	if (pd_bytes_is(ret->name, "//"))
		input->long_names = ret->contents;
	if (!ret->is_table && !read_name(input, ret))
		return "a member's name is damaged";
	if (ret->is_table && !pd_bytes_is(ret->name, "//")) {
		input->index_name = ret->name;
		input->index = ret->contents;
	}
	input->member_offset = input->offset;
	input->offset += sizeof(*header) + size + size % 2;
	return NULL;
}

/* A thin archive names its members relative to its own directory. */
static struct pd_error *map_thin_member(struct pd_input *input, struct pd_bytes name)
{
	const char *slash = strrchr(input->path, '/');
	const int directory =
		slash && !pd_bytes_starts(name, "/") ? (int)(slash + 1 - input->path) : 0;
	char *path;
	if (asprintf(&path, "%.*s%.*s", directory, input->path, (int)name.size, name.data) < 0)
		return pd_no_memory();
	PD_AUTO(pd_error) *error = pd_mapping_open(path, &input->member);
	free(path);
	return error ? pd_error_create(pd_error_kind(error), "%s: member of a thin archive: %s",
				       input->path, pd_error_message(error))
		     : NULL;
}

static struct pd_error *open_member(struct pd_input *input, struct member member,
				    struct pd_elf **ret)
{
	member.name = pd_bytes_head(member.name, PATH_MAX);
	if (input->is_thin) {
		PD_TRY(map_thin_member(input, member.name));
		member.contents = input->member.bytes;
	}
	char *path;
	if (asprintf(&path, "%s(%.*s)", input->path, (int)member.name.size, member.name.data) < 0)
		return pd_no_memory();
	struct pd_error *error = pd_elf_open(path, member.contents,
					     input->is_thin || input->mapping.bytes.data, ret);
	free(path);
	return error;
}

static bool is_skipped(const struct pd_input *input, struct pd_bytes contents)
{
	return input->skips_other_files && !pd_bytes_starts(contents, ELFMAG);
}

struct pd_error *pd_input_next(struct pd_input *input, struct pd_elf **ret)
{
	*ret = NULL;
	pd_mapping_deinit(&input->member);
	if (!input->is_archive && !input->is_done) {
		input->is_done = true;
		if (is_skipped(input, input->image))
			return NULL;
		return pd_elf_open(input->path, input->image, input->mapping.bytes.data, ret);
	}
	while (!input->is_done && input->offset < input->image.size) {
		struct member member;
		const char *why = read_member(input, &member);
		if (why) {
			input->is_done = true;
			return pd_error_create(PD_ERROR_MALFORMED,
					       "%s: offset 0x%zx: %s; build it again", input->path,
					       input->offset, why);
		}
		if (!member.is_table && (input->is_thin || !is_skipped(input, member.contents)))
			return open_member(input, member, ret);
	}
	return NULL;
}
