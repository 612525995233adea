#include "core/util/zstd.h"

#include <stdint.h>
#include <zstd.h>

#include "core/util/memory.h"

#define WINDOW_LOG_MAX 23
#define FREE_BYTES (16 << 20)
#define RATIO_MAX 1000

struct zstd_decoder {
	ZSTD_DCtx *context;
	uint64_t budget; /* How many more bytes may come out. */
	bool has_failed;
	char piece[64 << 10];
};

struct zstd_decoder *zstd_decoder_new(void)
{
	struct zstd_decoder *self = xcalloc(1, sizeof(*self));

	self->context = ZSTD_createDCtx();
	if (!self->context)
		abort();
	ZSTD_DCtx_setParameter(self->context, ZSTD_d_windowLogMax, WINDOW_LOG_MAX);
	self->budget = FREE_BYTES;
	return self;
}

bool zstd_decoder_feed(struct zstd_decoder *self, const char *data, size_t length,
		       zstd_visit_fn *visit, void *context)
{
	ZSTD_inBuffer in = { data, length, 0 };
	bool has_more = length > 0;

	self->budget += (uint64_t)length * RATIO_MAX;
	while (has_more && !self->has_failed) {
		ZSTD_outBuffer out = { self->piece, sizeof(self->piece), 0 };

		self->has_failed = ZSTD_isError(ZSTD_decompressStream(self->context, &out, &in)) ||
				   out.pos > self->budget;
		self->budget -= MIN(out.pos, self->budget);
		if (out.pos)
			visit(context, self->piece, out.pos);
		has_more = in.pos < in.size || out.pos == out.size;
	}
	return !self->has_failed;
}

void zstd_decoder_free(struct zstd_decoder *self)
{
	if (self)
		ZSTD_freeDCtx(self->context);
	free(self);
}

void zstd_encode(struct buffer *out, const char *data, size_t length)
{
	size_t room = ZSTD_compressBound(length),
	       written = ZSTD_compress(buffer_reserve(out, room), room, data, length, 1);

	if (ZSTD_isError(written))
		abort();
	buffer_commit(out, written);
}
