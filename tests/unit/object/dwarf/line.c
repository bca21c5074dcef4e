#include "object/dwarf/line.h"
#include "unit/unit.h"

/* DWARF 4. At 0x1000 line 5 with discriminator 0x1b22002f; 2 bytes on, line 0; the end at 0x1006.
 */
PD_TEST(a_long_discriminator_and_a_row_without_a_line)
{
	const struct pd_line_input input = { .lines = section_of(BYTES("\x41\0\0\0\4\0\x1b\0\0\0"
								       "\1\1\1\xfb\x0e\x0d"
								       "\0\1\1\1\1\0\0\0\1\0\0\1"
								       "\0"
								       "a.c\0\0\0\0"
								       "\0"
								       "\0\x09\2\0\x10\0\0\0\0\0\0"
								       "\3\4"
								       "\0\6\4\xaf\x80\x88\xd9\1"
								       "\1"
								       "\2\2\3\x7b\1"
								       "\2\4\0\1\1")) };
	PD_SCOPED(pd_line_table) table = { 0 };
	assert_ok(pd_line_table_read(&input, 0, "/src", &table));
	const struct pd_line_row *row = pd_line_table_find(&table, 0x1001);
	ck_assert(row && row->line == 5 && row->discriminator == 0x1b22002f);
	ck_assert(pd_bytes_is(pd_line_table_path(&table, row->file), "/src/a.c"));
	row = pd_line_table_find(&table, 0x1005);
	ck_assert(row && !row->line && !row->discriminator);
	ck_assert(!pd_line_table_find(&table, 0xfff) && !pd_line_table_find(&table, 0x1006));
}
END_TEST
