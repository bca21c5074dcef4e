#include "object/names/guid.h"

#include <endian.h>
#include <nettle/md5.h>

uint64_t pd_guid(struct pd_bytes name)
{
	struct md5_ctx md5;
	md5_init(&md5);
	if (name.size)
		md5_update(&md5, name.size, name.data);
	uint8_t digest[MD5_DIGEST_SIZE];
	md5_digest(&md5, sizeof(digest), digest);
	uint64_t guid;
	memcpy(&guid, digest, sizeof(guid));
	return le64toh(guid);
}

/*
 * One MD5 is a serial chain of additions, and no library hashes many short names side by side,
 * so the rest of this file is RFC 1321 with one name in each lane of a vector.
 */
#define LANES 16
#define BLOCK_BYTES 64
#define BLOCK_WORDS 16

typedef uint32_t lanes __attribute__((vector_size(LANES * sizeof(uint32_t))));

/* One 64-byte block of each of LANES names, and the MD5 state of each. */
struct batch {
	lanes state[4];
	lanes words[BLOCK_WORDS];
};

/* floor(2^32 * |sin(i + 1)|) */
static const uint32_t sines[64] = {
	0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613,
	0xfd469501, 0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193,
	0xa679438e, 0x49b40821, 0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d,
	0x02441453, 0xd8a1e681, 0xe7d3fbc8, 0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed,
	0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a, 0xfffa3942, 0x8771f681, 0x6d9d6122,
	0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70, 0x289b7ec6, 0xeaa127fa,
	0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665, 0xf4292244,
	0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
	0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb,
	0xeb86d391,
};

/* MD5's compression function, on all lanes at once. */
PD_INLINE void compress(struct batch *batch)
{
	static const uint8_t turns[4][4] = {
		{ 7, 12, 17, 22 }, { 5, 9, 14, 20 }, { 4, 11, 16, 23 }, { 6, 10, 15, 21 }
	};
	static const uint8_t first_word[4] = { 0, 1, 5, 0 };
	static const uint8_t word_step[4] = { 1, 5, 3, 7 };
	lanes a = batch->state[0];
	lanes b = batch->state[1];
	lanes c = batch->state[2];
	lanes d = batch->state[3];
#pragma GCC unroll 64
	for (uint32_t step = 0; step < 64; step++) {
		const uint32_t round = step / 16;
		const lanes mixed = round == 0	 ? d ^ (b & (c ^ d))
				    : round == 1 ? c ^ (d & (b ^ c))
				    : round == 2 ? b ^ c ^ d
						 : c ^ (b | ~d);
		const uint32_t word = (first_word[round] + word_step[round] * step) % BLOCK_WORDS;
		const uint32_t turn = turns[round][step % 4];
		const lanes sum = a + batch->words[word] + sines[step] + mixed;
		a = d;
		d = c;
		c = b;
		b += sum << turn | sum >> (32 - turn);
	}
	batch->state[0] += a;
	batch->state[1] += b;
	batch->state[2] += c;
	batch->state[3] += d;
}

/*
 * Loads the block at `offset` of a name, with MD5's padding, into a lane. True if it is the last.
 */
PD_INLINE bool load_block(struct batch *batch, uint32_t lane, struct pd_bytes name, size_t offset)
{
	static const uint32_t initial[4] = { 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476 };
	for (uint32_t i = 0; !offset && i < 4; i++)
		batch->state[i][lane] = initial[i];

	const uint64_t bits = htole64((uint64_t)name.size * 8);
	const bool is_last = name.size + 1 + sizeof(bits) <= offset + BLOCK_BYTES;
	const struct pd_bytes rest = pd_bytes_skip(name, offset);
	uint8_t padded[BLOCK_BYTES] = { 0 };
	const uint8_t *block = rest.data;
	if (rest.size < BLOCK_BYTES) {
		if (rest.size)
			memcpy(padded, rest.data, rest.size);
		if (offset <= name.size)
			padded[rest.size] = 0x80;
		if (is_last)
			memcpy(padded + BLOCK_BYTES - sizeof(bits), &bits, sizeof(bits));
		block = padded;
	}
#pragma GCC unroll 16
	for (size_t i = 0; i < BLOCK_WORDS; i++) {
		uint32_t word;
		memcpy(&word, block + i * sizeof(word), sizeof(word));
		batch->words[i][lane] = le32toh(word);
	}
	return is_last;
}

/* Names differ in length, so a lane takes the next name as soon as it has finished its own. */
PD_INLINE void hash_in_lanes(const struct pd_bytes *names, size_t count, uint64_t *ret)
{
	struct batch batch = { 0 };
	struct {
		size_t name, offset;
		bool is_last;
	} jobs[LANES] = { 0 };
	size_t next = 0;
	for (uint32_t lane = 0; lane < LANES; lane++)
		jobs[lane].name = next++;

	for (size_t done = 0; done < count;) {
		for (uint32_t lane = 0; lane < LANES; lane++) {
			jobs[lane].is_last =
				jobs[lane].name < count &&
				load_block(&batch, lane, names[jobs[lane].name], jobs[lane].offset);
			jobs[lane].offset += BLOCK_BYTES;
		}
		compress(&batch);
		for (uint32_t lane = 0; lane < LANES; lane++) {
			if (!jobs[lane].is_last)
				continue;
			ret[jobs[lane].name] =
				(uint64_t)batch.state[1][lane] << 32 | batch.state[0][lane];
			jobs[lane].name = next++;
			jobs[lane].offset = 0;
			done++;
		}
	}
}

#ifdef __x86_64__
__attribute__((target("avx512f"))) static void hash_avx512(const struct pd_bytes *names,
							   size_t count, uint64_t *ret)
{
	hash_in_lanes(names, count, ret);
}

__attribute__((target("avx2"))) static void hash_avx2(const struct pd_bytes *names, size_t count,
						      uint64_t *ret)
{
	hash_in_lanes(names, count, ret);
}
#endif

void pd_guid_many(const struct pd_bytes *names, size_t count, uint64_t *ret)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx512f"))
		hash_avx512(names, count, ret);
	else if (__builtin_cpu_supports("avx2"))
		hash_avx2(names, count, ret);
	else
#endif
		hash_in_lanes(names, count, ret);
}
