/* Writes a context profile as folded stacks, "main;work 90", which flame graph tools read. */
#include "object/names/demangle.h"
#include "pgo/profdata/walk.h"
#include "pgo/profdata/write.h"

/*
 * Copies the profile into `ret` with all call sites set to 0. Folded stacks show only names, so
 * contexts that differ only in their call sites must become one.
 */
static struct pd_error *merge_sites(const struct pd_profile *profile, struct pd_profile *ret)
{
	PD_FREE uint32_t *merged = pd_alloc_array(profile->frames.count, sizeof(*merged));
	if (!merged)
		return pd_no_memory();
	for (uint32_t i = 0; i < profile->frames.count; i++) {
		const struct pd_profile_frame *frame = &profile->frames.items[i];
		const struct pd_profile_name *text = pd_profile_name_of(profile, i);
		const uint32_t name = pd_profile_name(ret, text->guid, text->text);
		merged[i] = frame->parent == PD_NONE
				    ? pd_profile_root(ret, name)
				    : pd_profile_child(
					      ret,
					      pd_profile_site(ret, merged[frame->parent],
							      (struct pd_profile_location){ 0 }),
					      name, PD_PROFILE_CALLED);
		if (merged[i] == PD_NONE)
			return pd_no_memory();
		pd_saturating_add(&ret->frames.items[merged[i]].total, frame->total);
		ret->frames.items[merged[i]].is_listed |= frame->is_listed && frame->total;
	}
	return NULL;
}

/*
 * Writes one function's name. A semicolon in it, as in Rust's [u8; 4], would end the frame, so it
 * becomes a colon.
 */
static void put_frame(struct pd_sink *sink, struct pd_bytes name)
{
	for (bool goes_on = true; goes_on;) {
		struct pd_bytes part;
		goes_on = pd_bytes_cut(name, ";", &part, &name);
		pd_put_escaped(sink, part, PD_ESCAPE_TEXT);
		pd_put(sink, goes_on ? ":" : "");
	}
}

struct pd_error *pd_profile_write_folded(const struct pd_profile *profile, bool demangle,
					 struct pd_sink *sink)
{
	PD_SCOPED(pd_profile) merged = { .has_contexts = true };
	PD_TRY(merge_sites(profile, &merged));
	PD_SCOPED(pd_profile_order) order = { 0 };
	PD_FREE_VEC struct pd_frame_list path = { 0 };
	PD_SCOPED(pd_sink) readable = { 0 };
	if (!pd_profile_sort(&merged, &order))
		return pd_no_memory();
	pd_vec_each(record, &order.by_total) {
		if (!pd_gather_path(&merged, *record, &path))
			return pd_no_memory();
		for (size_t i = path.count; i--;) {
			const struct pd_bytes name =
				pd_profile_name_of(&merged, path.items[i])->text;
			readable.size = 0;
			if (demangle)
				pd_demangle_short(name, &readable);
			put_frame(sink, readable.size ? pd_sink_bytes(&readable) : name);
			pd_put(sink, i ? ";" : "");
		}
		pd_put_labelled(sink, " ", merged.frames.items[*record].total);
		pd_put_char(sink, '\n');
	}
	return NULL;
}
