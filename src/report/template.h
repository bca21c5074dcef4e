/*
 * The text and tsv of a row. A template is our own text with tags, much as in Mustache:
 *
 *	{name}		the field; nothing if it is null or absent. Text groups a number's digits
 *	{a.b}		field b of object a
 *	{a|b}		a or, if that is null or absent, b
 *	{.}		the item of a list
 *	{name:plain}	a number without groups; also :hex8, and :s for its plural ending
 *	{a/b}		a as a percentage of b
 *	{#name}...{/}	once for each item of a list; else once, unless it is null, false or 0.
 *			Inside, the fields of the item or object come first
 *	{?name}...{/}	once, if it is not null, absent or an empty list
 *	{^name}...{/}	once, if {#name} would give nothing
 *	{+}...{/}	in a list: for each item but the first
 *	{:bold}		a style: also plain, faint, address, call, good, warning and bad
 */
#pragma once
#include "report/field.h"

void pd_put_template(const struct pd_out *out, const char *template, const struct pd_field *row);

/** A field that holds no others, as a template shows it. In JSON, the inside of a string. */
void pd_put_field(const struct pd_out *out, const struct pd_field *field);

/** Declares `field`, each field that is directly within `holder` in turn. */
#define pd_fields_each(field, holder)                                                        \
	for (const struct pd_field *field = (holder) + 1; field < (holder) + (holder)->size; \
	     field += field->size)
