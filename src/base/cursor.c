#include "base/cursor.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

void pd_section_evict(const struct pd_section *section, size_t offset, size_t size)
{
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	if (!section->is_mapped || size < 64 * page)
		return;
	const uint8_t *start = section->data + offset;
	const size_t skipped = -(uintptr_t)start % page;
	(void)madvise((void *)(start + skipped), (size - skipped) & -page, MADV_DONTNEED);
}

struct pd_error *pd_section_error(const struct pd_section *section, size_t offset,
				  const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	PD_FREE char *text = pd_format_text(format, arguments);
	va_end(arguments);
	if (!text)
		return pd_no_memory();
	return pd_error_create(PD_ERROR_MALFORMED, "%s: %s+0x%zx: %s", section->path, section->name,
			       offset, text);
}

struct pd_leb pd_leb_decode(const uint8_t *pos, const uint8_t *end, bool is_signed)
{
	const size_t most = PD_MIN((size_t)(end - pos), 10);
	uint64_t value = 0;
	for (size_t i = 0; i < most; i++) {
		const uint8_t byte = pos[i];
		value |= (uint64_t)(byte & 0x7f) << (7 * i);
		if (byte & 0x80)
			continue;
		/* The tenth byte holds bit 63; its other bits may only repeat the sign. */
		if (i == 9 && byte != 0 && byte != (is_signed ? 0x7f : 1))
			break;
		if (i < 9 && is_signed && (byte & 0x40))
			value |= UINT64_MAX << (7 * (i + 1));
		return (struct pd_leb){ value, i + 1 };
	}
	return (struct pd_leb){ 0 };
}
