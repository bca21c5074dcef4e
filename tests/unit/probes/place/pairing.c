#include "probes/place/pairing.h"

#include "unit/unit.h"

/* Two copies of different kinds, and two functions. `first_copy` is to go to the lower one. */
static void assert_paired(enum pd_record_order order, const uint64_t *input_rank,
			  const uint8_t mismatches[4], uint32_t first_copy, enum pd_reason reason)
{
	const struct pd_pairing pairing = { .copies = 2,
					    .kinds = 2,
					    .candidates = 2,
					    .kind_of = (uint32_t[]){ 0, 1 },
					    .min_size = (uint64_t[]){ 4, 4 },
					    .address = (uint64_t[]){ 0x10, 0x20 },
					    .input_rank = input_rank,
					    .mismatches = mismatches,
					    .order = order };
	struct pd_pair pairs[2];
	assert_ok(pd_pair_copies(&pairing, pairs));
	ck_assert_uint_eq(pairs[0].kind, first_copy);
	ck_assert_uint_eq(pairs[1].kind, 1 - first_copy);
	ck_assert(pairs[0].reason == reason && pairs[1].reason == reason);
}

PD_TEST(elimination_is_proof_even_against_the_order)
{
	assert_paired(PD_INPUT_ORDER, (uint64_t[]){ 0, 1 }, (uint8_t[]){ PD_IMPOSSIBLE, 0, 0, 0 },
		      1, PD_NO_REASON);
}
END_TEST

PD_TEST(an_order_alone_is_a_guess)
{
	assert_paired(PD_INPUT_ORDER, (uint64_t[]){ 1, 0 }, (uint8_t[4]){ 0 }, 1, PD_BY_ORDER);
	assert_paired(PD_NO_ORDER, (uint64_t[]){ 0, 1 }, (uint8_t[4]){ 0 }, 0, PD_BY_ORDER);
}
END_TEST

PD_TEST(a_promised_order_with_a_second_witness_is_proof)
{
	assert_paired(PD_INPUT_ORDER, (uint64_t[]){ 0, 1 }, (uint8_t[4]){ 0 }, 0, PD_NO_REASON);
	assert_paired(PD_INPUT_ORDER, (uint64_t[]){ 1, 0 }, (uint8_t[]){ 1, 0, 0, 1 }, 1,
		      PD_NO_REASON);
}
END_TEST
