/* A Rust symbol's name, in either mangling. */
#include "fuzz/fuzz.h"
#include "object/names/rust.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct pd_bytes name = { data, size };
	if (pd_legacy_rust_size(name) > size)
		abort();
	PD_SCOPED(pd_sink) stem = { 0 };
	if (pd_is_rust_name(name))
		pd_put_rust_stem(name, &stem);
	return 0;
}
