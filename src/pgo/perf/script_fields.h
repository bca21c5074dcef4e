/* Parses single lines of perf script: a sample's fields, a call stack's frame, or an event. */
#pragma once
#include "pgo/perf/recording.h"

/** "COMM PID/TID [CPU] TIME: PERIOD EVENT: IP SYMBOL (FILE)", of which any may be missing. */
struct pd_script_fields {
	uint64_t time, period, ip;
	uint32_t pid; /* or PD_NO_PID */
	struct pd_bytes event, file;
	bool has_time, has_ip;
	/*
	 * The address is certain if it is as wide as perf prints addresses. Otherwise it may be a
	 * pid, and the line the heading of a call stack; `heading_pid` is the pid in that reading.
	 */
	bool is_ip_certain;
	uint32_t heading_pid;
	bool starts_with_ip;
	/* Perf added this frame from DWARF; the real one follows, at its address. */
	bool is_inlined;
};

struct pd_script_fields pd_parse_script_fields(struct pd_bytes line);

/**
 * Whether a trimmed line is a comment, which starts with "//" or "#". But a sample or an event
 * starts with its thread's name, and that may be "#1 worker".
 */
bool pd_is_script_comment(struct pd_bytes text);

/** Parses "IP SYMBOL (FILE)". False if the line does not start with an address. */
bool pd_parse_script_frame(struct pd_bytes line, struct pd_script_fields *ret);

enum pd_script_record {
	PD_SCRIPT_CHANGE, /* an mmap of code, a fork or an exec */
	PD_SCRIPT_OTHER,  /* an event that does not change where code is */
	PD_SCRIPT_MALFORMED,
};

/** Parses a line with PERF_RECORD_ in it. `ret` is valid if `kind` becomes PD_SCRIPT_CHANGE. */
PD_MUST_USE struct pd_error *pd_parse_script_record(struct pd_recording *recording,
						    struct pd_bytes line,
						    struct pd_mapping_change *ret,
						    enum pd_script_record *kind);
