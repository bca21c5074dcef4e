#include "edit/bolt_note.h"
#include "unit/unit.h"

#define HEADER(size)             \
	"\5\0\0\0" size "\0\0\0" \
	"\1\0\0\0BOLT\0\0\0\0"
#define HASH "\0\0\0\0\0\0\0\0"

/* Hot at 0x40: an unmoved block, then a branch from 9 to 4. Cold at 0x20: the block at 16. */
PD_TEST(the_packed_layout)
{
	const struct pd_section note =
		section_of(BYTES(HEADER("\x36") "\1\x40" HASH "\2\0"
						"\2\1\0"
						"\0" HASH "\0"
						"\4\x13"
						"\1\xdc\xff\xff\xff\xff\xff\xff\xff\xff\1"
						"\0\x10"
						"\1\1\0"
						"\0" HASH "\0\0\0\0"));
	PD_SCOPED(pd_bolt_note) parsed = { 0 };
	assert_fails(pd_bolt_note_read(&note, &parsed), "left over");

	struct pd_section exact = note;
	uint8_t bytes[80];
	exact.data = memcpy(bytes, note.data, note.size);
	bytes[4] = 53;
	assert_ok(pd_bolt_note_read(&exact, &parsed));
	ck_assert(parsed.fragments.count == 2 && parsed.entries.count == 3);
	const struct pd_bolt_note_entry *entries = parsed.entries.items;
	ck_assert(entries[1].in == 9 && entries[1].out == 4 && entries[1].is_branch);
	ck_assert(entries[2].in == 16 && entries[2].out == 0 && !entries[2].is_branch);
	const struct pd_bolt_fragment *cold = &parsed.fragments.items[1];
	ck_assert(cold->address == 0x20 && cold->hot[0] == 0 && cold->hot[1] == PD_NONE);
}
END_TEST

PD_TEST(the_plain_layout)
{
	const struct pd_section note = section_of(BYTES(HEADER("\x1c") "\1\0\0\0"
								       "\x40\0\0\0\0\0\0\0"
								       "\1\0\0\0"
								       "\4\0\0\0"
								       "\x09\0\0\x80"
								       "\0\0\0\0"));
	PD_SCOPED(pd_bolt_note) parsed = { 0 };
	assert_ok(pd_bolt_note_read(&note, &parsed));
	ck_assert(parsed.fragments.count == 1 && parsed.fragments.items[0].address == 0x40);
	ck_assert(parsed.entries.items[0].in == 9 && parsed.entries.items[0].is_branch);
}
END_TEST
