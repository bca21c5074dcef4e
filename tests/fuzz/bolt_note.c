/* BOLT's note, read and then followed between two real programs. */
#include "edit/bolt_note.h"
#include "edit/transfer.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct pd_binary *original;
	struct pd_binary *file = fixed_program("build/fuzz/bolt_note/app.bolt");
	if (!original && !succeeds(pd_binary_open("build/fuzz/bolt_note/app",
						  pd_binary_options(file), &original)))
		abort();
	/* The input takes the place of the note's contents. */
	struct pd_elf_section *note =
		(struct pd_elf_section *)pd_elf_find(pd_binary_elf(file), PD_BAT_SECTION, NULL);
	note->owned = (uint8_t *)data;
	note->owned_size = size;
	PD_SCOPED(pd_transfer) transfer = { 0 };
	succeeds(pd_transfer_plan(original, file, &transfer));
	note->owned = NULL;
	return 0;
}
