/* The library's form of --verify. */
#include "verify/verify.h"

#include "api/visit.h"

/* Passes one finding to the visitor, and returns the visitor's result. */
static int visit_finding(const struct pd_descriptors *names, enum pd_finding_kind kind,
			 const struct pd_findings *findings, probedump_finding_visitor *visit,
			 void *context)
{
	const struct pd_finding *found = &findings->by_kind[kind];
	struct probedump_function functions[PD_MAX_EXAMPLES];
	struct probedump_example examples[PD_MAX_EXAMPLES];
	const size_t count = PD_MIN(found->count, PD_MAX_EXAMPLES);
	for (size_t i = 0; i < count; i++) {
		const struct pd_example *example = &found->examples[i];
		const struct pd_descriptor *named = pd_descriptor_of(names, example->guid);
		functions[i] = pd_api_function(named ? &named->desc
						     : &(struct pd_desc){ .guid = example->guid });
		examples[i] = (struct probedump_example){
			.next = i + 1 < count ? &examples[i + 1] : NULL,
			.function = example->text.size ? NULL : &functions[i],
			.text = example->text.size ? (const char *)example->text.data : NULL,
			.text_size = example->text.size,
			.address = example->has_address ? example->address : 0,
			.has_address = example->has_address,
			.index = example->index,
		};
	}
	const struct pd_finding_text text = pd_finding_text(findings, kind);
	return visit(context, &(struct probedump_finding){ .name = text.name,
							   .cause = text.cause,
							   .remedy = text.remedy,
							   .examples = examples,
							   .count = found->count,
							   .is_error = pd_finding_is_error(kind) });
}

/* Runs the checks of --verify. The caller holds the file's lock. */
static struct pd_error *check(struct pd_binary *binary, struct pd_findings *findings,
			      const struct pd_descriptors **names)
{
	PD_TRY(pd_verify(binary, findings));
	*names = pd_binary_names(binary);
	return NULL;
}

static struct pd_error *verify(probedump_file *file, probedump_finding_visitor *visit,
			       void *context, int *passed)
{
	PD_SCOPED(pd_findings) findings = { 0 };
	const struct pd_descriptors *names;
	PD_TRY(PD_LOCKED(file, check(file->binary, &findings, &names)));
	if (file->out_of_memory)
		return pd_no_memory();
	*passed = !pd_findings_count(&findings, true);
	for (enum pd_finding_kind kind = 0; visit && kind < PD_FINDING_KINDS; kind++) {
		if (findings.by_kind[kind].count &&
		    visit_finding(names, kind, &findings, visit, context))
			break;
	}
	return NULL;
}

probedump_error *probedump_verify(probedump_file *file, probedump_finding_visitor *visit,
				  void *context, int *passed)
{
	*passed = 0;
	return pd_api_result(file, verify(file, visit, context, passed));
}
