#include "base/ranges.h"

#include "base/sort.h"
#include "base/vec.h"

struct pd_error *pd_ranges_merge(struct pd_ranges *ranges)
{
	if (!pd_vec_sort_by_key(ranges))
		return pd_no_memory();
	size_t kept = 0;
	pd_vec_each(range, ranges) {
		if (kept && range->first <= ranges->items[kept - 1].last)
			ranges->items[kept - 1].last =
				PD_MAX(ranges->items[kept - 1].last, range->last);
		else
			ranges->items[kept++] = *range;
	}
	ranges->count = kept;
	return NULL;
}
