/* A function that may be known only by its GUID. */
#pragma once
#include "render/json.h"

static inline void pd_put_name_or_guid(const struct pd_out *out, struct pd_bytes name,
				       uint64_t guid)
{
	if (name.size)
		pd_put_name(out, name);
	else
		pd_put_hex64(out->sink, guid);
}

/** The fields "guid" and "function", which is null without a name. */
static inline void pd_json_guid_and_name(struct pd_json *json, struct pd_bytes name, uint64_t guid)
{
	pd_json_hex64(json, "guid", guid);
	if (name.size)
		pd_json_name(json, "function", name);
	else
		pd_json_null(json, "function");
}
