/* One named, typed value of a row. */
#pragma once
#include "report/out.h"

enum pd_field_type {
	PD_FIELD_NULL,
	PD_FIELD_BOOL,
	PD_FIELD_NUMBER,
	PD_FIELD_HEX64,
	PD_FIELD_ADDRESS,
	PD_FIELD_TEXT,
	PD_FIELD_NAME,
	PD_FIELD_OBJECT,
	PD_FIELD_LIST,
};

struct pd_field {
	const char *name; /* NULL in a list */
	enum pd_field_type type;
	enum pd_style style;
	bool is_hidden;	 /* from JSON */
	uint32_t parent; /* the index of the object or list that holds it */
	uint32_t size;	 /* itself and all the fields within it, which follow it */
	pd_u128 number;
	struct pd_bytes text;
	const struct pd_elf *elf;
};
