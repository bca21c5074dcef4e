#include "edit/transfer_map.h"

void pd_transfer_deinit(struct pd_transfer *transfer)
{
	pd_address_map_deinit(&transfer->blocks);
	pd_address_map_deinit(&transfer->calls);
}

struct pd_error *pd_not_made_from(const struct pd_elf *original, const struct pd_elf *file,
				  const char *why, struct pd_bytes name)
{
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: it was not made from %s: %s%.*s; give the very file that BOLT or strip read",
		file->path, original->path, why, PD_BYTES_ARG(name));
}
