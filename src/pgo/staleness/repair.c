#include "pgo/staleness/repair.h"

#include "binary/guid_names.h"
#include "object/names/guid.h"
#include "pgo/profile/rewrite.h"

void pd_repair_deinit(struct pd_repair *repair)
{
	pd_vec_free(&repair->names);
	pd_renames_deinit(&repair->renames);
}

static struct pd_error *match(struct pd_renames *renames, struct pd_binary *binary)
{
	/* Against a profile by lines, the build's checksums would only tell equal functions apart.
	 */
	bool has_checksums = false;
	pd_vec_each(frame, &renames->profile->frames)
		has_checksums |= frame->has_checksum;
	PD_SCOPED(pd_guid_names) build = { 0 };
	PD_TRY(pd_guid_names_load(binary, &build));
	pd_vec_each(function, &build.list) {
		const struct pd_descriptor *descriptor =
			pd_descriptor_of(pd_binary_names(binary), function->guid);
		const struct pd_desc desc = { .guid = function->guid,
					      .name = function->name,
					      .checksum = descriptor && has_checksums
								  ? descriptor->desc.checksum
								  : 0 };
		PD_TRY(pd_renames_add(renames, desc, false));
	}
	return pd_renames_match(renames, binary);
}

static struct pd_error *add_if_certain(struct pd_repair *repair, struct pd_profile_name old)
{
	struct pd_rename rename;
	PD_TRY(pd_renames_find(&repair->renames, old, &rename));
	const struct pd_repaired_name name = { old.text, rename.name,
					       rename.evidence == PD_SAME_STEM };
	return rename.verdict != PD_RENAME_CERTAIN || pd_vec_push(&repair->names, name)
		       ? NULL
		       : pd_no_memory();
}

struct pd_error *pd_repair_profile(struct pd_profile *profile, struct pd_binary *binary,
				   struct pd_repair *ret)
{
	ret->renames.profile = profile;
	PD_TRY(match(&ret->renames, binary));
	pd_vec_each(name, &profile->names)
		PD_TRY(add_if_certain(ret, *name));
	pd_vec_each(symbol, &profile->symbols) {
		const struct pd_profile_name name = { pd_guid(*symbol), *symbol };
		if (pd_profile_find_name(profile, name.guid) == PD_NONE)
			PD_TRY(add_if_certain(ret, name));
	}
	PD_FREE struct pd_profile_rename *renames =
		pd_alloc_array(ret->names.count, sizeof(*renames));
	if (!renames)
		return pd_no_memory();
	for (size_t i = 0; i < ret->names.count; i++) {
		const struct pd_repaired_name *name = &ret->names.items[i];
		renames[i] = (struct pd_profile_rename){ pd_guid(name->from),
							 { pd_guid(name->to), name->to } };
	}
	return pd_profile_rename(profile, renames, ret->names.count);
}
