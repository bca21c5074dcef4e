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

static bool is_same(const struct pd_recorded_name *a, const struct pd_recorded_name *b)
{
	return pd_bytes_equal(a->text, b->text) && pd_bytes_equal(a->mapped_id, b->mapped_id) &&
	       !memcmp(&a->inode, &b->inode, sizeof(a->inode));
}

/* The name's index, or PD_NONE. Two names with one hash are told apart by trying the next key. */
static uint32_t find(const struct pd_recorded_names *names, const struct pd_recorded_name *name,
		     uint64_t *key)
{
	*key = hash_of(hash_of(names->by_hash.seed, name->text), name->mapped_id);
	*key = hash_of(*key,
		       (struct pd_bytes){ (const uint8_t *)&name->inode, sizeof(name->inode) });
	uint32_t known;
	while ((known = pd_u64map_get(&names->by_hash, *key)) != PD_NONE &&
	       !is_same(&names->items[known], name))
		++*key;
	return known;
}

uint32_t pd_find_name(const struct pd_recorded_names *names, struct pd_bytes text)
{
	uint64_t key;
	return find(names, &(struct pd_recorded_name){ .text = text }, &key);
}

static uint32_t find_or_add(struct pd_recorded_names *names, struct pd_recorded_name name)
{
	if (!pd_u64map_reserve(&names->by_hash, names->count + 1))
		return PD_NONE;
	uint64_t key;
	const uint32_t known = find(names, &name, &key);
	if (known != PD_NONE)
		return known;
	name.text = pd_arena_copy(&names->bytes, name.text);
	name.mapped_id = pd_arena_copy(&names->bytes, name.mapped_id);
	uint32_t *slot = pd_u64map_at(&names->by_hash, key);
	if (!slot || !name.text.data || !name.mapped_id.data || !pd_vec_push(names, name))
		return PD_NONE;
	return *slot = (uint32_t)names->count - 1;
}

uint32_t pd_intern(struct pd_recorded_names *names, struct pd_bytes text)
{
	if (names->recent < names->count && pd_bytes_equal(names->items[names->recent].text, text))
		return names->recent;
	const struct pd_recorded_name name = { .text = text, .bare = (uint32_t)names->count };
	return names->recent = find_or_add(names, name);
}

uint32_t pd_intern_file(struct pd_recorded_names *names, struct pd_bytes path,
			struct pd_bytes mapped_id, struct pd_inode inode)
{
	const struct pd_recorded_name name = {
		.text = path, .mapped_id = mapped_id, .inode = inode, .bare = pd_intern(names, path)
	};
	return name.bare == PD_NONE ? PD_NONE : find_or_add(names, name);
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
