#include "pgo/profdata/read.h"

#include "pgo/profdata/kind.h"

static const char *remedy(enum pd_profile_kind kind)
{
	switch (kind) {
	case PD_KIND_SAMPLE_COMPACT:
		return "convert it with `llvm-profdata merge --sample --extbinary` of LLVM 16 or earlier";
	case PD_KIND_PERF_DATA:
		return "turn it into a sample profile with perf script, then --samples and --profile";
	case PD_KIND_COMPRESSED:
		return "decompress it first";
	case PD_KIND_UTF16:
		return "save it as UTF-8";
	default:
		return "name an LLVM sample profile, as given to clang's -fprofile-sample-use";
	}
}

struct pd_error *pd_profile_read(const char *path, struct pd_bytes image,
				 enum pd_profile_detail detail, struct pd_profile *profile)
{
	const enum pd_profile_kind kind = pd_profile_kind(image);
	if (kind == PD_KIND_UNKNOWN)
		PD_TRY(pd_profile_read_text(path, image, detail, profile));
	else if (kind == PD_KIND_SAMPLE_EXTENSIBLE || kind == PD_KIND_SAMPLE_PLAIN)
		PD_TRY(pd_profile_read_binary(path, image, kind == PD_KIND_SAMPLE_EXTENSIBLE,
					      detail, profile));
	else
		return pd_error_create(PD_ERROR_REFUSED, "%s: is %s; %s", path,
				       pd_profile_kind_name(kind), remedy(kind));

	pd_vec_each(frame, &profile->frames) {
		if (frame->is_listed)
			return NULL;
	}
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: the profile has no functions; was it made from the binary that was sampled?",
		path);
}
