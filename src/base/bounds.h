/* What probedump refuses. Each is far above real use and is stated in probedump(1). */
#pragma once

#define PD_MAX_INLINE_DEPTH 1024
#define PD_MAX_NAME_BYTES (1u << 20)
#define PD_MAX_LINE_BYTES (16u << 20)
#define PD_MAX_JOBS 256

/* A compressed section may grow to the first, or by the factor, but never beyond the last. */
#define PD_FREE_INFLATED_BYTES (64ull << 20)
#define PD_MAX_INFLATION 256
#define PD_MAX_INFLATED_BYTES (16ull << 30)
