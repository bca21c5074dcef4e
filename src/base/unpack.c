#include "base/unpack.h"

#include <errno.h>
#include <limits.h>
#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/bounds.h"

enum outcome {
	UNPACKED,
	DAMAGED,
	TOO_LARGE,
	NO_MEMORY
};

/* Each of these unpacks into `plain`, which has room for *size bytes, and then sets *size. */
typedef enum outcome unpacker(struct pd_bytes packed, uint8_t *plain, size_t *size);

static enum outcome unpack_gzip(struct pd_bytes packed, uint8_t *plain, size_t *size)
{
	enum {
		WITH_GZIP_HEADER = 16
	};
	z_stream stream = { .next_in = packed.data,
			    .avail_in = (uInt)PD_MIN(packed.size, UINT_MAX),
			    .next_out = plain,
			    .avail_out = (uInt)PD_MIN(*size, UINT_MAX) };
	if (inflateInit2(&stream, MAX_WBITS + WITH_GZIP_HEADER) != Z_OK)
		return NO_MEMORY;
	const int status = inflate(&stream, Z_FINISH);
	inflateEnd(&stream);
	*size = stream.total_out;
	return status == Z_STREAM_END  ? UNPACKED
	       : status == Z_MEM_ERROR ? NO_MEMORY
	       : stream.avail_out      ? DAMAGED
				       : TOO_LARGE;
}

static enum outcome unpack_xz(struct pd_bytes packed, uint8_t *plain, size_t *size)
{
	lzma_stream stream = { .next_in = packed.data,
			       .avail_in = packed.size,
			       .next_out = plain,
			       .avail_out = *size };
	lzma_ret status = lzma_stream_decoder(&stream, PD_MAX_XZ_MEMORY, LZMA_CONCATENATED);
	while (status == LZMA_OK)
		status = lzma_code(&stream, LZMA_FINISH);
	const bool is_full = !stream.avail_out || status == LZMA_MEMLIMIT_ERROR;
	*size = stream.total_out;
	lzma_end(&stream);
	return status == LZMA_STREAM_END  ? UNPACKED
	       : status == LZMA_MEM_ERROR ? NO_MEMORY
	       : is_full		  ? TOO_LARGE
					  : DAMAGED;
}

static enum outcome unpack_zstd(struct pd_bytes packed, uint8_t *plain, size_t *size)
{
	*size = ZSTD_decompress(plain, *size, packed.data, packed.size);
	const ZSTD_ErrorCode status = ZSTD_getErrorCode(*size);
	return status == ZSTD_error_no_error		? UNPACKED
	       : status == ZSTD_error_memory_allocation ? NO_MEMORY
	       : status == ZSTD_error_dstSize_tooSmall	? TOO_LARGE
							: DAMAGED;
}

static unpacker *unpacker_of(struct pd_bytes packed)
{
	return pd_bytes_starts(packed, "\x1f\x8b")	     ? unpack_gzip
	       : pd_bytes_starts(packed, "\xfd\x37zXZ")	     ? unpack_xz
	       : pd_bytes_starts(packed, "\x28\xb5\x2f\xfd") ? unpack_zstd
							     : NULL;
}

/* The file is first made as large as the limit allows. Only what is written takes up memory. */
static struct pd_error *unpack_to(const char *path, struct pd_bytes packed, int fd)
{
	const size_t room =
		PD_MIN(PD_MAX(PD_FREE_INFLATED_BYTES, PD_MAX_INFLATION * (uint64_t)packed.size),
		       PD_MIN(PD_MAX_INFLATED_BYTES, SIZE_MAX / 4));
	uint8_t *plain = ftruncate(fd, (off_t)room)
				 ? MAP_FAILED
				 : mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (plain == MAP_FAILED)
		return pd_error_system(errno, "%s: cannot decompress the file", path);
	size_t size = room;
	const enum outcome outcome = unpacker_of(packed)(packed, plain, &size);
	munmap(plain, room);
	if (outcome == NO_MEMORY)
		return pd_no_memory();
	if (outcome == TOO_LARGE)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: its decompressed size is past the limit (256 times the compressed size); if it is genuine, decompress it first",
			path);
	if (outcome == DAMAGED)
		return pd_error_create(
			PD_ERROR_MALFORMED,
			"%s: the compressed data is damaged or cut short; copy the file again",
			path);
	return ftruncate(fd, (off_t)size) ? pd_error_system(errno, "%s", path) : NULL;
}

struct pd_error *pd_mapping_unpack(const char *path, struct pd_mapping *mapping)
{
	if (!unpacker_of(mapping->bytes))
		return NULL;
	const int fd = memfd_create("unpacked", MFD_CLOEXEC);
	if (fd < 0)
		return pd_error_system(errno, "%s: cannot decompress the file", path);
	struct pd_error *error = unpack_to(path, mapping->bytes, fd);
	if (!error) {
		pd_mapping_deinit(mapping);
		error = pd_mapping_of_descriptor(path, fd, mapping);
	}
	close(fd);
	return error;
}
