#include "report/listing/guess.h"

struct pd_error *pd_guess_error(const struct pd_elf *elf, uint64_t address)
{
	PD_SCOPED(pd_sink) place = { 0 };
	pd_put_address(&(struct pd_out){ .sink = &place, .format = PD_LLVM }, elf, address);
	if (place.error)
		return pd_no_memory();
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: the address of a probe at %.*s is a guess, so the output stops there; add --show-placement to get such probes, marked as guesses",
		elf->path, PD_BYTES_ARG(pd_sink_bytes(&place)));
}
