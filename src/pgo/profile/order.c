#include "pgo/profile/order.h"

#include "base/sort.h"

int pd_profile_compare_names(const struct pd_profile *profile, uint32_t a, uint32_t b)
{
	const struct pd_profile_name *left = &profile->names.items[a];
	const struct pd_profile_name *right = &profile->names.items[b];
	const int by_text = pd_bytes_compare(left->text, right->text);
	return by_text ? by_text : PD_COMPARE(left->guid, right->guid);
}

static int compare_names(const void *left, const void *right, void *profile)
{
	return pd_profile_compare_names(profile, *(const uint32_t *)left, *(const uint32_t *)right);
}

bool pd_profile_sorted_names(const struct pd_profile *profile, struct pd_frame_list *ret)
{
	if (!pd_vec_reserve(ret, profile->names.count + 1))
		return false;
	for (uint32_t i = 0; i < profile->names.count; i++)
		ret->items[ret->count++] = i;
	qsort_r(ret->items, ret->count, sizeof(*ret->items), compare_names, (void *)profile);
	return true;
}

struct sorter {
	struct pd_profile *profile;
	uint32_t *ranks; /* for each name */
	PD_VEC(struct pd_keyed) scratch;
};

static void sorter_deinit(struct sorter *sorter)
{
	free(sorter->ranks);
	pd_vec_free(&sorter->scratch);
}

/* Sorts the list that starts at `*first` by `key`, an expression in `item`. Stable. */
#define SORT_LIST(sorter, vec, first, key)                                                      \
	do {                                                                                    \
		if (*(first) == PD_NONE || (vec)->items[*(first)].next == PD_NONE)              \
			break;                                                                  \
		(sorter)->scratch.count = 0;                                                    \
		pd_profile_each(item, vec, *(first)) {                                          \
			const struct pd_keyed keyed = { key, (uint32_t)(item - (vec)->items) }; \
			if (!pd_vec_push(&(sorter)->scratch, keyed))                            \
				return false;                                                   \
		}                                                                               \
		if (!pd_vec_sort_by_key(&(sorter)->scratch))                                    \
			return false;                                                           \
		uint32_t *link = (first);                                                       \
		pd_vec_each(keyed, &(sorter)->scratch) {                                        \
			*link = keyed->index;                                                   \
			link = &(vec)->items[keyed->index].next;                                \
		}                                                                               \
		*link = PD_NONE;                                                                \
	} while (0)

static bool sort_by_name(struct sorter *sorter, uint32_t *first)
{
	SORT_LIST(sorter, &sorter->profile->targets, first, sorter->ranks[item->name]);
	return true;
}

static bool sort_site(struct sorter *sorter, struct pd_profile_site *site)
{
	if (!sort_by_name(sorter, &site->first_target) ||
	    !sort_by_name(sorter, &site->first_vtable))
		return false;
	SORT_LIST(sorter, &sorter->profile->targets, &site->first_target, ~item->count);
	SORT_LIST(sorter, &sorter->profile->frames, &site->first_child, sorter->ranks[item->name]);
	return true;
}

static bool sort_lists(struct sorter *sorter)
{
	struct pd_profile *profile = sorter->profile;
	pd_vec_each(frame, &profile->frames)
		SORT_LIST(sorter, &profile->sites, &frame->first_site,
			  pd_location_key(item->location));
	pd_vec_each(site, &profile->sites) {
		if (!sort_site(sorter, site))
			return false;
	}
	return true;
}

static bool list_records(struct sorter *sorter, struct pd_profile_order *order)
{
	const struct pd_profile *profile = sorter->profile;
	sorter->scratch.count = 0;
	pd_vec_each(name, &order->names) {
		const uint32_t root = pd_profile_find_root(profile, *name);
		for (uint32_t at = root; at != PD_NONE;
		     at = profile->has_contexts ? pd_profile_next_under(profile, root, at)
						: PD_NONE) {
			const struct pd_profile_frame *frame = &profile->frames.items[at];
			if (pd_is_record(frame) &&
			    (!pd_vec_push(&order->by_path, at) ||
			     !pd_vec_push(&sorter->scratch,
					  (struct pd_keyed){ ~frame->total, at })))
				return false;
		}
	}
	if (!pd_vec_sort_by_key(&sorter->scratch) ||
	    !pd_vec_reserve(&order->by_total, sorter->scratch.count))
		return false;
	pd_vec_each(keyed, &sorter->scratch)
		order->by_total.items[order->by_total.count++] = keyed->index;
	return true;
}

bool pd_profile_sort(struct pd_profile *profile, struct pd_profile_order *ret)
{
	const size_t count = profile->names.count;
	PD_SCOPED(sorter) sorter = { .profile = profile,
				     .ranks = pd_alloc_array(count, sizeof(*sorter.ranks)) };
	if (!sorter.ranks || !pd_profile_sorted_names(profile, &ret->names))
		return false;
	for (uint32_t i = 0; i < count; i++)
		sorter.ranks[ret->names.items[i]] = i;
	return sort_lists(&sorter) && list_records(&sorter, ret);
}

void pd_profile_order_deinit(struct pd_profile_order *order)
{
	pd_vec_free(&order->by_path);
	pd_vec_free(&order->by_total);
	pd_vec_free(&order->names);
}

uint64_t pd_profile_call_hash(const struct pd_profile *profile, uint32_t frame)
{
	const uint32_t site = profile->frames.items[frame].site;
	const struct pd_profile_location location = site == PD_NONE
							    ? (struct pd_profile_location){ 0 }
							    : profile->sites.items[site].location;
	return pd_profile_name_of(profile, frame)->guid +
	       33 * ((uint64_t)location.discriminator << 32 | location.offset);
}

static int compare_calls(const void *left, const void *right, void *profile)
{
	const uint64_t a = pd_profile_call_hash(profile, *(const uint32_t *)left);
	const uint64_t b = pd_profile_call_hash(profile, *(const uint32_t *)right);
	return PD_COMPARE(a, b);
}

bool pd_profile_children(const struct pd_profile *profile, uint32_t frame,
			 struct pd_frame_list *list)
{
	const size_t first = list->count;
	for (uint32_t name = 0; frame == PD_NONE && name < profile->names.count; name++) {
		const uint32_t root = pd_profile_find_root(profile, name);
		if (root != PD_NONE && !pd_vec_push(list, root))
			return false;
	}
	for (uint32_t child = frame == PD_NONE ? PD_NONE : pd_profile_first_child(profile, frame);
	     child != PD_NONE; child = pd_profile_next_sibling(profile, child)) {
		if (!pd_vec_push(list, child))
			return false;
	}
	if (list->count - first > 1)
		qsort_r(list->items + first, list->count - first, sizeof(*list->items),
			compare_calls, (void *)profile);
	return true;
}

bool pd_profile_callees_first(const struct pd_profile *profile, struct pd_frame_list *ret)
{
	PD_FREE_VEC struct pd_frame_list pending = { 0 };
	if (!pd_profile_children(profile, PD_NONE, &pending))
		return false;
	while (pending.count) {
		const uint32_t frame = pending.items[--pending.count];
		if (!pd_vec_push(ret, frame) || !pd_profile_children(profile, frame, &pending))
			return false;
	}
	for (size_t low = 0, high = ret->count; low + 1 < high; low++, high--) {
		const uint32_t frame = ret->items[low];
		ret->items[low] = ret->items[high - 1];
		ret->items[high - 1] = frame;
	}
	return true;
}
