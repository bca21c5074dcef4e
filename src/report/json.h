/*
 * JSON Lines. A record is pd_json_begin, fields, pd_json_end. `key` is our own plain text; inside
 * a list it is NULL. Commas take care of themselves.
 */
#pragma once
#include "report/out.h"

struct pd_json {
	const struct pd_out *out;
	bool needs_comma;
};

/** Opens the object and writes "kind" and "file" (null if out->file is NULL). */
struct pd_json pd_json_begin(const struct pd_out *out, const char *kind);
void pd_json_end(struct pd_json *json);

/** Around a string that the caller writes to json->out, in as many pieces as it likes. */
void pd_json_begin_string(struct pd_json *json, const char *key);
void pd_json_end_string(struct pd_json *json);

void pd_json_text(struct pd_json *json, const char *key, struct pd_bytes text);
/** null for NULL. */
void pd_json_string(struct pd_json *json, const char *key, const char *text);
/** Demangled if that was asked for. */
void pd_json_name(struct pd_json *json, const char *key, struct pd_bytes name);
void pd_json_number(struct pd_json *json, const char *key, pd_u128 value);
void pd_json_number_or_null(struct pd_json *json, const char *key, bool is_known, pd_u128 value);
void pd_json_bool(struct pd_json *json, const char *key, bool value);
void pd_json_null(struct pd_json *json, const char *key);
/** A GUID or a checksum: a string of 0x and 16 digits. */
void pd_json_hex64(struct pd_json *json, const char *key, uint64_t value);
/** A string, as pd_put_address writes it. */
void pd_json_address(struct pd_json *json, const char *key, const struct pd_elf *elf,
		     uint64_t address);

/** `bracket` is '[' or '{' to open, and ']' or '}' to close. */
void pd_json_open(struct pd_json *json, const char *key, char bracket);
void pd_json_close(struct pd_json *json, char bracket);
