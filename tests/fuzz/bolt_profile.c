/* BOLT's YAML, against a real program. */
#include "fuzz/fuzz.h"
#include "pgo/bolt/convert.h"
#include "pgo/bolt/fill.h"
#include "report/bolt.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pd_binary *program = fixed_program("build/fuzz/bolt_profile/app");
	PD_SCOPED(pd_bolt_profile) bolt = { 0 };
	if (!succeeds(pd_bolt_read("input", (struct pd_bytes){ data, size }, &bolt)))
		return 0;
	PD_SCOPED(pd_profile) profile = { 0 };
	succeeds(pd_bolt_to_profile(&bolt, &profile));
	PD_SCOPED(pd_bolt_link) link = { 0 };
	PD_SCOPED(pd_sink) sink = discarding_sink();
	struct pd_bolt_fill_summary account;
	if (!succeeds(pd_bolt_link_init(&link, &bolt, program)))
		return 0;
	succeeds(pd_bolt_fill(&link, &sink, &account));
	succeeds(pd_render_bolt(&(struct pd_out){ .sink = &sink, .file = "app" }, &link, NULL,
				NULL));
	return 0;
}
