#include "pgo/bolt/profile.h"

#include "base/bounds.h"
#include "base/numbering.h"
#include "pgo/profdata/kind.h"
#include "pgo/yaml/walk.h"

#define HEADER_BYTES 4096

struct edge {
	uint32_t to;
	uint64_t count;
};

struct reader {
	struct pd_yaml yaml;
	struct pd_bolt_profile *profile;
	PD_VEC(struct edge) edges;	/* of one function */
	struct pd_bolt_numbers indices; /* of one entry of probes */
	/*
	 * One more than the highest indices used so far, to be checked once their lists are read.
	 */
	uint32_t highest_node, highest_function;
	yaml_mark_t highest_function_at;
};

static void reader_deinit(struct reader *reader)
{
	pd_yaml_deinit(&reader->yaml);
	pd_vec_free(&reader->edges);
	pd_vec_free(&reader->indices);
}

static uint32_t read_u32(struct reader *reader)
{
	return (uint32_t)pd_yaml_number(&reader->yaml, UINT32_MAX);
}

static struct pd_bytes read_text(struct reader *reader)
{
	struct pd_yaml *yaml = &reader->yaml;
	if (!pd_yaml_at(yaml, YAML_SCALAR_EVENT))
		pd_yaml_fail(yaml, yaml->event.start_mark, "expected text");
	const struct pd_bytes text = pd_arena_copy(&reader->profile->strings, pd_yaml_text(yaml));
	if (!text.data)
		pd_yaml_fail_memory(yaml);
	pd_yaml_skip(yaml);
	return text;
}

static struct pd_bolt_items read_numbers(struct reader *reader, struct pd_bolt_numbers *list,
					 uint64_t max)
{
	const uint32_t first = (uint32_t)list->count;
	pd_yaml_each_item(&reader->yaml, "a list of numbers")
		pd_yaml_push(&reader->yaml, list, pd_yaml_number(&reader->yaml, max));
	return (struct pd_bolt_items){ first, (uint32_t)list->count };
}

static void read_call(struct reader *reader)
{
	enum {
		OFFSET,
		COUNT,
		PROBE
	};
	static const char *const keys[] = { "off", "cnt", "pp", "ppn", "ind", NULL };
	struct pd_yaml_mapping mapping = { .what = "a call", .keys = keys, .required = 1 };
	struct pd_bolt_call call = { .place = pd_yaml_collection_at(&reader->yaml) };
	for (int key; (key = pd_yaml_next_key(&reader->yaml, &mapping)) >= 0;) {
		if (key == OFFSET)
			call.offset = read_u32(reader);
		else if (key == COUNT)
			call.count = pd_yaml_number(&reader->yaml, UINT64_MAX);
		else if (key == PROBE + PD_BOLT_PROBE)
			call.probe = read_u32(reader);
		else if (key == PROBE + PD_BOLT_NODE)
			call.node = (uint32_t)pd_yaml_number(&reader->yaml, UINT32_MAX - 1);
		else
			pd_yaml_boolean(&reader->yaml);
		if (key >= PROBE)
			call.keys[key - PROBE] = pd_yaml_last_pair(&reader->yaml, &mapping);
	}
	call.place.end = mapping.last_value_end;
	reader->highest_node = PD_MAX(reader->highest_node, call.probe ? call.node + 1 : 0);
	pd_yaml_push(&reader->yaml, &reader->profile->calls, call);
}

static void read_calls(struct reader *reader, struct pd_bolt_block *block)
{
	block->call_list = pd_yaml_collection_at(&reader->yaml);
	pd_yaml_each_item(&reader->yaml, "calls") {
		read_call(reader);
		block->call_list.end = reader->yaml.end;
	}
}

static void read_edge(struct reader *reader)
{
	static const char *const keys[] = { "bid", "cnt", NULL };
	struct pd_yaml_mapping mapping = { .what = "a successor", .keys = keys, .required = 1 };
	struct edge edge = { 0 };
	for (int key; (key = pd_yaml_next_key(&reader->yaml, &mapping)) >= 0;) {
		if (key)
			edge.count = pd_yaml_number(&reader->yaml, UINT64_MAX);
		else
			edge.to = read_u32(reader);
	}
	pd_yaml_push(&reader->yaml, &reader->edges, edge);
}

/*
 * BOLT 22 lists block probes in `blk` and nodes in `ids`. BOLT 21 also has `blx`, a mask of the
 * probes 1 to 64, `id` for a single node, and lists of call probes, which run as often as the
 * block.
 */
static void read_probes(struct reader *reader)
{
	enum {
		NODES,
		NODE,
		MASK
	};
	static const char *const keys[] = { "ids", "id", "blx", "blk", "call", "icall", NULL };
	struct pd_yaml_mapping mapping = { .what = "a block's probes", .keys = keys };
	struct pd_bolt_numbers *numbers = &reader->profile->numbers;
	/* The defaults, probe 1 and node 0, are the first two numbers. */
	struct pd_bolt_probes probes = { { 1, 2 }, { 0, 1 } };
	bool has_indices = false;
	reader->indices.count = 0;
	for (int key; (key = pd_yaml_next_key(&reader->yaml, &mapping)) >= 0;) {
		has_indices |= key >= MASK;
		if (key == NODES) {
			probes.nodes = read_numbers(reader, numbers, UINT32_MAX - 1);
		} else if (key == NODE) {
			probes.nodes.first = (uint32_t)numbers->count;
			pd_yaml_push(&reader->yaml, numbers,
				     pd_yaml_number(&reader->yaml, UINT32_MAX - 1));
			probes.nodes.end = (uint32_t)numbers->count;
		} else if (key == MASK) {
			for (uint64_t mask = pd_yaml_number(&reader->yaml, UINT64_MAX); mask;
			     mask &= mask - 1)
				pd_yaml_push(&reader->yaml, &reader->indices,
					     (uint64_t)__builtin_ctzll(mask) + 1);
		} else {
			read_numbers(reader, &reader->indices, UINT32_MAX - 1);
		}
	}
	if (has_indices) {
		probes.indices.first = (uint32_t)numbers->count;
		pd_vec_each(index, &reader->indices)
			pd_yaml_push(&reader->yaml, numbers, *index);
		probes.indices.end = (uint32_t)numbers->count;
	}
	pd_bolt_each(node, numbers, probes.nodes)
		reader->highest_node = PD_MAX(reader->highest_node, (uint32_t)*node + 1);
	if ((uint64_t)(probes.nodes.end - probes.nodes.first) *
		    (probes.indices.end - probes.indices.first) >
	    PD_MAX_BLOCK_PROBES)
		pd_yaml_fail(&reader->yaml, mapping.start,
			     "more probes than the limit of 65,536 for one entry");
	pd_yaml_push(&reader->yaml, &reader->profile->probes, probes);
}

static void read_block(struct reader *reader)
{
	enum {
		ID,
		INSTRUCTIONS,
		HASH,
		CALLS,
		EDGES,
		PROBES
	};
	static const char *const keys[] = { "bid",    "insns", "hash",	 "calls", "succ",
					    "probes", "exec",  "events", NULL };
	struct pd_yaml_mapping mapping = { .what = "a block", .keys = keys, .required = 1 };
	struct pd_bolt_profile *profile = reader->profile;
	struct pd_bolt_block block = { .place = pd_yaml_collection_at(&reader->yaml),
				       .calls.first = (uint32_t)profile->calls.count,
				       .probes.first = (uint32_t)profile->probes.count };
	const size_t first_edge = reader->edges.count;
	for (int key; (key = pd_yaml_next_key(&reader->yaml, &mapping)) >= 0;) {
		if (key == ID) {
			block.id = read_u32(reader);
		} else if (key == INSTRUCTIONS) {
			block.instructions = read_u32(reader);
		} else if (key == HASH) {
			block.hash = pd_yaml_number(&reader->yaml, UINT64_MAX);
			block.has_hash = true;
		} else if (key == CALLS) {
			read_calls(reader, &block);
			block.calls_key = pd_yaml_last_pair(&reader->yaml, &mapping);
		} else if (key == EDGES) {
			pd_yaml_each_item(&reader->yaml, "successors")
				read_edge(reader);
		} else if (key == PROBES) {
			pd_yaml_each_item(&reader->yaml, "probes")
				read_probes(reader);
			block.probes_key = pd_yaml_last_pair(&reader->yaml, &mapping);
		} else {
			const uint64_t count = pd_yaml_number(&reader->yaml, UINT64_MAX);
			block.count = PD_MAX(block.count, count);
		}
	}
	uint64_t outflow = 0;
	for (size_t i = first_edge; i < reader->edges.count; i++)
		pd_saturating_add(&outflow, reader->edges.items[i].count);
	block.count = PD_MAX(block.count, outflow);
	block.place.end = mapping.last_value_end;
	block.calls.end = (uint32_t)profile->calls.count;
	block.probes.end = (uint32_t)profile->probes.count;
	pd_yaml_push(&reader->yaml, &profile->blocks, block);
}

/*
 * A node is written relative to the one before: `g`, its function, is left out if it is the same,
 * and `p` is the difference between their parents. `cs` is its call site.
 */
static void read_tree(struct reader *reader, uint32_t first)
{
	static const char *const keys[] = { "g", "p", "cs", NULL };
	struct pd_bolt_profile *profile = reader->profile;
	struct pd_bolt_node node = { 0 };
	pd_yaml_each_item(&reader->yaml, "an inline tree") {
		struct pd_yaml_mapping mapping = { .what = "a node of an inline tree",
						   .keys = keys };
		uint32_t values[] = { UINT32_MAX, 0, 0 };
		for (int key; (key = pd_yaml_next_key(&reader->yaml, &mapping)) >= 0;)
			values[key] = read_u32(reader);
		if ((uint64_t)node.parent + values[1] >= PD_MAX(profile->nodes.count - first, 1))
			pd_yaml_fail(&reader->yaml, mapping.start,
				     "a node's parent must come before it");
		node = (struct pd_bolt_node){ node.parent + values[1], values[2],
					      values[0] == UINT32_MAX ? node.function : values[0] };
		if (node.function >= reader->highest_function) {
			reader->highest_function = node.function + 1;
			reader->highest_function_at = mapping.start;
		}
		pd_yaml_push(&reader->yaml, &profile->nodes, node);
	}
}

/* Raises each block's count to the sum of the edges into it. */
static void count_inflows(struct reader *reader, struct pd_bolt_items blocks)
{
	PD_SCOPED(pd_u64map) by_id = { 0 };
	PD_FREE uint64_t *inflows = pd_alloc_array(reader->edges.count, sizeof(*inflows));
	for (size_t i = 0; i < reader->edges.count; i++) {
		const uint32_t number = pd_u64map_number(&by_id, reader->edges.items[i].to);
		if (!inflows || number == PD_NONE) {
			pd_yaml_fail_memory(&reader->yaml);
			return;
		}
		pd_saturating_add(&inflows[number], reader->edges.items[i].count);
	}
	pd_bolt_each(block, &reader->profile->blocks, blocks) {
		const uint32_t number = pd_u64map_get(&by_id, block->id);
		if (number != PD_NONE)
			block->count = PD_MAX(block->count, inflows[number]);
	}
}

static void read_function(struct reader *reader)
{
	enum {
		NAME,
		BLOCKS
	};
	static const char *const keys[] = { "name", "blocks", "inline_tree", NULL };
	struct pd_yaml_mapping mapping = { .what = "a function", .keys = keys, .required = 1 };
	struct pd_bolt_profile *profile = reader->profile;
	struct pd_bolt_yaml_function function = { .place = pd_yaml_collection_at(&reader->yaml),
						  .blocks.first = (uint32_t)profile->blocks.count,
						  .nodes.first = (uint32_t)profile->nodes.count };
	reader->edges.count = reader->highest_node = 0;
	for (int key; (key = pd_yaml_next_key(&reader->yaml, &mapping)) >= 0;) {
		if (key == NAME) {
			function.name = read_text(reader);
		} else if (key == BLOCKS) {
			pd_yaml_each_item(&reader->yaml, "blocks")
				read_block(reader);
		} else {
			read_tree(reader, function.nodes.first);
			function.tree_key = pd_yaml_last_pair(&reader->yaml, &mapping);
		}
	}
	function.place.end = mapping.last_value_end;
	function.blocks.end = (uint32_t)profile->blocks.count;
	function.nodes.end = (uint32_t)profile->nodes.count;
	if (reader->highest_node > function.nodes.end - function.nodes.first)
		pd_yaml_fail(&reader->yaml, mapping.start,
			     "a probe of this function is in a node that its inline_tree lacks");
	count_inflows(reader, function.blocks);
	pd_yaml_push(&reader->yaml, &profile->functions, function);
}

static void read_header(struct reader *reader)
{
	enum {
		VERSION,
		BUILD_ID
	};
	static const char *const keys[] = { "profile-version", "binary-build-id", "dfs-order",
					    NULL };
	struct pd_yaml_mapping mapping = { .what = "the header", .keys = keys, .required = 1 };
	/* Older profiles lack dfs-order, and BOLT then assumes depth-first order. */
	reader->profile->is_depth_first = true;
	for (int key; (key = pd_yaml_next_key(&reader->yaml, &mapping)) >= 0;) {
		if (key == VERSION && read_u32(reader) != 1)
			pd_yaml_fail(&reader->yaml, mapping.key_start,
				     "only profile-version 1 is known");
		else if (key == BUILD_ID)
			reader->profile->build_id = read_text(reader);
		else if (key != VERSION)
			reader->profile->is_depth_first = pd_yaml_boolean(&reader->yaml);
	}
	if (pd_bytes_is(reader->profile->build_id, "<unknown>"))
		reader->profile->build_id.size = 0;
}

static void read_table(struct reader *reader)
{
	static const char *const keys[] = { "gs", "gh", "hs", NULL };
	struct pd_yaml_mapping mapping = { .what = "pseudo_probe_desc", .keys = keys };
	struct pd_bolt_profile *profile = reader->profile;
	struct pd_bolt_numbers *lists[] = { &profile->guids, &profile->checksum_numbers,
					    &profile->checksums };
	for (int key; (key = pd_yaml_next_key(&reader->yaml, &mapping)) >= 0;)
		read_numbers(reader, lists[key], UINT64_MAX);
	bool fits = profile->guids.count == profile->checksum_numbers.count;
	pd_vec_each(number, &profile->checksum_numbers)
		fits &= *number < profile->checksums.count;
	if (!fits)
		pd_yaml_fail(&reader->yaml, mapping.start,
			     "gh must give an item of hs for each of gs");
}

static void read_document(struct reader *reader)
{
	enum {
		HEADER,
		FUNCTIONS
	};
	static const char *const keys[] = { "header", "functions", "pseudo_probe_desc", NULL };
	struct pd_yaml_mapping mapping = { .what = "a BOLT profile", .keys = keys, .required = 2 };
	struct pd_bolt_profile *profile = reader->profile;
	profile->place = pd_yaml_collection_at(&reader->yaml);
	for (int key; (key = pd_yaml_next_key(&reader->yaml, &mapping)) >= 0;) {
		if (key == HEADER) {
			read_header(reader);
		} else if (key == FUNCTIONS) {
			pd_yaml_each_item(&reader->yaml, "functions")
				read_function(reader);
		} else {
			read_table(reader);
			profile->table_key = pd_yaml_last_pair(&reader->yaml, &mapping);
		}
	}
	profile->place.end = mapping.last_value_end;
	if (reader->highest_function > profile->guids.count)
		pd_yaml_fail(
			&reader->yaml, reader->highest_function_at,
			"this node's function is not in pseudo_probe_desc; is the file cut short?");
}

bool pd_is_bolt_profile(struct pd_bytes image)
{
	struct pd_bytes before, after;
	return pd_bytes_cut(pd_bytes_head(image, HEADER_BYTES), "profile-version:", &before,
			    &after) &&
	       pd_bytes_cut(before, "header:", &before, &after);
}

struct pd_error *pd_bolt_read(const char *path, struct pd_bytes image, struct pd_bolt_profile *ret)
{
	*ret = (struct pd_bolt_profile){ .path = path, .text = pd_yaml_without_mark(image) };
	const enum pd_profile_kind kind = pd_profile_kind(image);
	if (!pd_is_bolt_profile(image) && kind != PD_KIND_YAML)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: is %s; give the YAML that perf2bolt or llvm-bolt writes with -w", path,
			kind == PD_KIND_UNKNOWN ? "not BOLT's YAML profile"
						: pd_profile_kind_name(kind));
	PD_SCOPED(reader) reader = { .profile = ret };
	pd_yaml_init(&reader.yaml, path, ret->text);
	pd_yaml_push(&reader.yaml, &ret->numbers, 0);
	pd_yaml_push(&reader.yaml, &ret->numbers, 1);
	const bool is_marked = pd_yaml_enter_document(&reader.yaml);
	read_document(&reader);
	/* BOLT writes both marks, and a profile that is cut short is still valid YAML. */
	pd_yaml_leave_document(&reader.yaml, is_marked);
	if (pd_yaml_at(&reader.yaml, YAML_DOCUMENT_START_EVENT))
		pd_yaml_fail(&reader.yaml, reader.yaml.event.start_mark,
			     "a second profile follows the first; join profiles with merge-fdata");
	return PD_TAKE(reader.yaml.error);
}

void pd_bolt_profile_deinit(struct pd_bolt_profile *profile)
{
	pd_vec_free(&profile->functions);
	pd_vec_free(&profile->blocks);
	pd_vec_free(&profile->calls);
	pd_vec_free(&profile->probes);
	pd_vec_free(&profile->nodes);
	pd_vec_free(&profile->numbers);
	pd_vec_free(&profile->guids);
	pd_vec_free(&profile->checksum_numbers);
	pd_vec_free(&profile->checksums);
	pd_arena_deinit(&profile->strings);
}

struct pd_bytes pd_bolt_symbol_name(struct pd_bytes name)
{
	struct pd_bytes rest;
	pd_bytes_cut(name, "/", &name, &rest);
	pd_bytes_cut(name, "(*", &name, &rest);
	return name;
}
