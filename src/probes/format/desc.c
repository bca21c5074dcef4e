#include "probes/format/desc.h"

#include "base/bounds.h"

bool pd_desc_next(struct pd_cursor *cur, struct pd_desc *ret)
{
	if (!pd_cursor_left(cur))
		return false;
	ret->guid = pd_cursor_u64(cur);
	ret->checksum = pd_cursor_u64(cur);
	const uint64_t size = pd_cursor_uleb(cur);
	if (size > PD_MAX_NAME_BYTES && size <= pd_cursor_left(cur))
		pd_cursor_fail(cur, "the name is longer than the limit of 1 MiB");
	ret->name = pd_cursor_bytes(cur, size, "the name runs past the end of the section");
	return !cur->why;
}
