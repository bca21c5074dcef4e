/* The fields that perf script prints for a sample or a frame, and its lines for other records. */
#pragma once
#include "pgo/perf/recording.h"

/** "COMM PID/TID [CPU] TIME: PERIOD EVENT: IP SYMBOL (FILE)", of which any may be missing. */
struct pd_script_fields {
	uint64_t time, ip;
	uint32_t pid; /* or PD_NO_PID */
	struct pd_bytes event, file;
	bool has_time, has_ip;
	bool is_ip_certain; /* if not, the line may instead be a heading, with: */
	uint32_t heading_pid;
	bool starts_with_ip;
	bool is_inlined; /* perf made the frame up, and the next one has the same address */
};

struct pd_script_fields pd_parse_script_fields(struct pd_bytes line);

/** For "IP SYMBOL (FILE)". False if the line does not start with an address. */
bool pd_parse_script_frame(struct pd_bytes line, struct pd_script_fields *ret);

enum pd_script_record {
	PD_SCRIPT_CHANGE,
	PD_SCRIPT_OTHER, /* of no concern */
	PD_SCRIPT_MALFORMED,
};

/** For a line with PERF_RECORD_ in it. */
PD_MUST_USE struct pd_error *pd_parse_script_record(struct pd_recording *recording,
						    struct pd_bytes line,
						    struct pd_mapping_change *ret,
						    enum pd_script_record *kind);
