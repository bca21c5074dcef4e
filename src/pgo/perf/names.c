#include "pgo/perf/names.h"

static uint64_t hash_of(uint64_t hash, struct pd_bytes bytes)
{
	for (; bytes.size; bytes = pd_bytes_skip(bytes, sizeof(uint64_t))) {
		uint64_t word = 0;
		memcpy(&word, bytes.data, PD_MIN(bytes.size, sizeof(word)));
		hash = pd_hash_mix(hash ^ word) + bytes.size;
	}
	return hash;
}

static bool is_named(const struct pd_recorded_name *name, struct pd_bytes text, struct pd_bytes id)
{
	return pd_bytes_equal(name->text, text) && pd_bytes_equal(name->mapped_id, id);
}

uint32_t pd_intern_with_id(struct pd_recorded_names *names, struct pd_bytes text,
			   struct pd_bytes mapped_id)
{
	if (names->count && is_named(&names->items[names->recent], text, mapped_id))
		return names->recent;
	if (!pd_u64map_reserve(&names->by_hash, names->count + 1))
		return PD_NONE;
	/* Two names with one hash are told apart by trying the next key. */
	uint64_t key = hash_of(hash_of(names->by_hash.seed, text), mapped_id);
	for (uint32_t known; (known = pd_u64map_get(&names->by_hash, key)) != PD_NONE; key++) {
		if (is_named(&names->items[known], text, mapped_id))
			return names->recent = known;
	}
	const struct pd_recorded_name name = { .text = pd_arena_copy(&names->bytes, text),
					       .mapped_id =
						       pd_arena_copy(&names->bytes, mapped_id) };
	uint32_t *slot = pd_u64map_at(&names->by_hash, key);
	if (!slot || !name.text.data || !name.mapped_id.data || !pd_vec_push(names, name))
		return PD_NONE;
	return names->recent = *slot = (uint32_t)names->count - 1;
}

bool pd_list_build_id(struct pd_recorded_names *names, struct pd_bytes path, struct pd_bytes id)
{
	const uint32_t number = pd_intern(names, path);
	id = pd_arena_copy(&names->bytes, id);
	if (number == PD_NONE || !id.data)
		return false;
	names->items[number].listed_id = id;
	return true;
}

void pd_recorded_names_deinit(struct pd_recorded_names *names)
{
	pd_vec_free(names);
	pd_u64map_deinit(&names->by_hash);
	pd_arena_deinit(&names->bytes);
}
