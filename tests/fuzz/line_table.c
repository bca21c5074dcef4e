/* One table of .debug_line. */
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint8_t strings[] = "/src\0a.c\0b.h";
	const struct pd_line_input input = { .lines = section_of(data, size),
					     .strings = { strings, sizeof(strings) },
					     .line_strings = { strings, sizeof(strings) } };
	PD_SCOPED(pd_line_table) table = { 0 };
	succeeds(pd_line_table_read(&input, 0, "/build", &table));
	pd_vec_each(row, &table.rows) {
		const struct pd_line_row *found = pd_line_table_find(&table, row->address);
		if (found && (found->address > row->address || found[1].address <= row->address))
			abort();
		pd_line_table_path(&table, row->file);
	}
	return 0;
}
