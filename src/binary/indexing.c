#include "binary/indexing.h"

#include "probes/index/write.h"

struct pd_error *pd_make_index(struct pd_elf *elf, const struct pd_binary_options *options,
			       struct pd_sink *memory)
{
	const struct pd_binary_options alone = { .jobs = options->jobs,
						 .reporter = options->reporter,
						 .quiet_placement = true };
	PD_AUTO(pd_binary) *binary = NULL;
	PD_TRY(pd_binary_create(elf, &alone, &binary));
	if (elf->is_object)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: an object file has no addresses to index; index the linked program",
			elf->path);
	const struct pd_probes *probes;
	const struct pd_descriptors *names = pd_binary_names(binary);
	PD_TRY(pd_binary_probes(binary, &probes));
	if (pd_binary_holder(binary, PD_DESC_SECTION))
		PD_TRY(pd_binary_descriptors(binary, &names));
	return pd_index_write(probes, names, memory);
}
