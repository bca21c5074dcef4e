#include "lookup/source_lines.h"

#include "object/names/guid.h"

/* The addresses of one line row. The key is the hash of the file's base name plus the line. */
struct pd_line_code {
	uint64_t key;
	struct pd_range range;
	uint32_t path, column;
};

void pd_source_lines_deinit(struct pd_source_lines *lines)
{
	pd_vec_free(&lines->code);
	pd_vec_free(&lines->paths);
	pd_vec_free(&lines->paths_by_name);
}

static uint64_t name_hash(struct pd_bytes path)
{
	struct pd_bytes folder, name;
	return pd_guid(pd_bytes_cut_last(path, '/', &folder, &name) ? name : path);
}

/* Takes the last component off `path`, resolving "." and "..". Empty if none is left. */
static struct pd_bytes take_last_name(struct pd_bytes *path)
{
	for (size_t undone = 0; path->size;) {
		struct pd_bytes name;
		if (!pd_bytes_cut_last(*path, '/', path, &name)) {
			name = *path;
			path->size = 0;
		}
		if (pd_bytes_is(name, ".."))
			undone++;
		else if (name.size && !pd_bytes_is(name, ".") && !undone--)
			return name;
	}
	return *path;
}

/*
 * Compares DWARF's `path` with the user's `source` from the end. `source` may be the shorter. So
 * may `path` if it is relative, as when the build mapped its folder to ".".
 */
static bool is_same_file(struct pd_bytes path, struct pd_bytes source)
{
	const bool is_relative = !pd_bytes_starts(path, "/");
	for (;;) {
		const struct pd_bytes has = take_last_name(&path), wanted = take_last_name(&source);
		if (!wanted.size || (!has.size && is_relative))
			return true;
		if (!pd_bytes_equal(has, wanted))
			return false;
	}
}

/* `numbers` maps the table's files to lines->paths. */
static struct pd_error *add_row(struct pd_source_lines *lines, struct pd_line_table *table,
				struct pd_u64map *numbers, const struct pd_line_row *row)
{
	uint32_t *number = pd_u64map_at(numbers, row->file);
	if (!number)
		return pd_no_memory();
	if (*number == PD_NONE) {
		const struct pd_bytes path = pd_line_table_path(table, row->file);
		*number = (uint32_t)lines->paths.count;
		if (!pd_vec_push(&lines->paths, path) ||
		    !pd_vec_push(&lines->paths_by_name,
				 (struct pd_keyed){ name_hash(path), *number }))
			return pd_no_memory();
	}
	const struct pd_line_code code = { lines->paths_by_name.items[*number].key + row->line,
					   { row->address, row[1].address - 1 },
					   *number,
					   row->column };
	return pd_vec_push(&lines->code, code) ? NULL : pd_no_memory();
}

static struct pd_error *add_table(struct pd_source_lines *lines, struct pd_line_table *table)
{
	PD_SCOPED(pd_u64map) numbers = { 0 };
	pd_vec_each(sequence, &table->sequences) {
		for (uint32_t i = sequence->first; i < sequence->last; i++) {
			const struct pd_line_row *row = &table->rows.items[i];
			if (row->line && row->address < row[1].address)
				PD_TRY(add_row(lines, table, &numbers, row));
		}
	}
	return NULL;
}

struct pd_error *pd_source_lines_load(struct pd_source_lines *lines, struct pd_dwarf *dwarf)
{
	if (lines->is_loaded)
		return NULL;
	lines->code.count = lines->paths.count = lines->paths_by_name.count = 0;
	for (uint32_t unit = 0; unit < pd_dwarf_unit_count(dwarf); unit++)
		PD_TRY(add_table(lines, pd_dwarf_lines(dwarf, unit)));
	PD_TRY(pd_dwarf_require_whole(dwarf));
	lines->is_loaded =
		pd_vec_sort_by_key(&lines->code) && pd_vec_sort_by_key(&lines->paths_by_name);
	return lines->is_loaded ? NULL : pd_no_memory();
}

bool pd_source_lines_has_file(const struct pd_source_lines *lines, struct pd_bytes source)
{
	const uint64_t key = name_hash(source);
	const size_t end = pd_vec_count_up_to(&lines->paths_by_name, key);
	for (size_t i = pd_vec_count_below(&lines->paths_by_name, key); i < end; i++) {
		if (is_same_file(lines->paths.items[lines->paths_by_name.items[i].index], source))
			return true;
	}
	return false;
}

struct pd_error *pd_source_lines_find(const struct pd_source_lines *lines, struct pd_bytes source,
				      uint64_t line, uint64_t column, struct pd_ranges *ret)
{
	const uint64_t key = name_hash(source) + line;
	const size_t end = pd_vec_count_up_to(&lines->code, key);
	ret->count = 0;
	for (size_t i = pd_vec_count_below(&lines->code, key); i < end; i++) {
		const struct pd_line_code *code = &lines->code.items[i];
		if ((!column || code->column == column) &&
		    is_same_file(lines->paths.items[code->path], source) &&
		    !pd_vec_push(ret, code->range))
			return pd_no_memory();
	}
	return pd_ranges_merge(ret);
}
