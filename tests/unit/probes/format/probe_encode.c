#include "probes/format/probe_encode.h"
#include "unit/unit.h"

/* Both sides write what they see to a log, and the logs must be equal. */
struct log {
	struct pd_sink text;
	const struct pd_section *section;
	uint64_t address;
};

static void log_node(void *context, const struct pd_raw_node *node)
{
	struct log *log = context;
	pd_put_format(&log->text, "\n%u %llx %u %u %u:", node->depth,
		      (unsigned long long)node->guid, node->callsite, node->probes, node->children);
}

static void log_probe(void *context, const struct pd_raw_probe *probe)
{
	struct log *log = context;
	log->address = pd_advance(log->address, probe);
	pd_put_format(&log->text, " %llx/%u/%u/%x",
		      (unsigned long long)pd_fit_address(log->section, log->address), probe->index,
		      probe->discriminator, probe->flags & ~PD_FLAG_DELTA);
}

static uint64_t of_any_width(uint64_t *seed, uint32_t bits)
{
	const uint64_t value = next_random(seed) >> (64 - bits);
	return value >> next_random(seed) % bits;
}

static void add_node(struct pd_encoder *encoder, struct log *log, uint64_t *seed,
		     struct pd_raw_node *node)
{
	node->guid = next_random(seed);
	node->callsite = node->depth ? (uint32_t)of_any_width(seed, 32) : 0;
	node->children = node->depth < 4 ? (uint32_t)(next_random(seed) % 3) : 0;
	/* The estimate is often of another width than the count. */
	node->probes = (uint32_t)of_any_width(seed, 16);
	pd_encode_node(encoder, node);
	node->probes = (uint32_t)of_any_width(seed, 8);
	log_node(log, node);
	for (uint32_t i = 0; i < node->probes; i++) {
		const bool has_discriminator = next_random(seed) % 4 == 0;
		const struct pd_raw_probe probe = {
			.location = next_random(seed) % 9
					    ? of_any_width(seed, encoder->is_32 ? 32 : 64)
					    : PD_DELETED_ADDRESS,
			.index = (uint32_t)of_any_width(seed, 32),
			.discriminator = has_discriminator ? (uint32_t)of_any_width(seed, 32) : 0,
			.flags = (uint8_t)(next_random(seed) % PD_PROBE_TYPES |
					   (has_discriminator ? PD_FLAG_DISCRIMINATOR : 0) |
					   (next_random(seed) & PD_FLAG_RESERVED)),
		};
		log_probe(log, &probe);
		pd_encode_probe(encoder, &probe, probe.location);
	}
}

static void add_tree(struct pd_encoder *encoder, struct log *log, uint64_t *seed)
{
	uint32_t left[6] = { 1 };
	for (int depth = 0; depth >= 0;) {
		if (!left[depth]) {
			depth--;
			continue;
		}
		left[depth]--;
		struct pd_raw_node node = { .depth = (uint32_t)depth };
		add_node(encoder, log, seed, &node);
		left[++depth] = node.children;
	}
	pd_encode_end(encoder);
}

PD_TEST(random_trees_decode_to_what_was_encoded)
{
	static const struct pd_probe_visitor visitor = { log_node, pd_ignore_sentinel, log_probe };
	for (uint64_t round = 0; round < 200; round++) {
		uint64_t seed = round;
		struct pd_section section = { .big_endian = round & 1, .is_32 = round & 2 };
		struct log written = { .section = &section }, read = { .section = &section };
		PD_SCOPED(pd_sink) bytes = { 0 };
		struct pd_encoder encoder = { &bytes, section.big_endian, section.is_32 };
		for (int i = 0; i < 3; i++)
			add_tree(&encoder, &written, &seed);

		section.data = bytes.data;
		section.size = bytes.size;
		struct pd_cursor cur = pd_cursor_at(&section, 0);
		/* Each record starts afresh, so a wrong running address must not matter. */
		for (; pd_cursor_left(&cur); read.address = 12345)
			ck_assert(pd_walk_record(&cur, PD_DIALECT_LLVM, visitor, &read));
		ck_assert_msg(
			pd_bytes_equal(pd_sink_bytes(&written.text), pd_sink_bytes(&read.text)),
			"round %d", (int)round);
		pd_sink_deinit(&written.text);
		pd_sink_deinit(&read.text);
	}
}
END_TEST
