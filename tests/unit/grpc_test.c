#include <zlib.h>

#include "core/gateway/grpc.h"
#include "tests/unit/unit.h"

static void add_message(struct buffer *out, int flags, const char *data, size_t length)
{
	buffer_add_byte(out, flags);
	for (int shift = 24; shift >= 0; shift -= 8)
		buffer_add_byte(out, (int)(length >> shift));
	buffer_add(out, data, length);
}

static void add_compressed(struct buffer *out, const char *data, size_t length)
{
	uLongf size = compressBound(length);
	scoped_free char *packed = xcalloc(size, 1);

	assert_int_equal(compress2((Bytef *)packed, &size, (const Bytef *)data, length, 1), Z_OK);
	add_message(out, 1, packed, size);
}

/* Passes the body on in pieces of this size. Returns the problem, or NULL. */
static const char *pass(const struct buffer *body, size_t piece, struct buffer *out)
{
	scoped(grpc_splitter_free) struct grpc_splitter splitter = { .can_inflate = true };

	for (size_t at = 0; at < body->length; at += piece) {
		buffer_add(&splitter.in, body->data + at, MIN(piece, body->length - at));
		while (grpc_has_input(&splitter)) {
			scoped_buffer payload = { 0 };
			const char *prefix;

			if (grpc_split(&splitter, &payload) == GRPC_REFUSED)
				return splitter.problem;
			prefix = grpc_take_prefix(&splitter);
			buffer_add(out, prefix, prefix ? GRPC_PREFIX_BYTES : 0);
			buffer_add(out, payload.data, payload.length);
		}
	}
	assert_false(grpc_is_in_message(&splitter));
	return NULL;
}

TEST(messages_come_out_plain_however_they_are_cut)
{
	static const char zeros[128 << 10];
	scoped_buffer body = { 0 }, expected = { 0 };

	add_message(&body, 0, "one", 3);
	add_compressed(&body, "", 0);
	add_compressed(&body, zeros, sizeof(zeros));
	add_message(&body, 2, "{}", 2);
	add_message(&expected, 0, "one", 3);
	add_message(&expected, 0, "", 0);
	add_message(&expected, 0, zeros, sizeof(zeros));
	add_message(&expected, 2, "{}", 2);
	for (size_t piece = 1; piece < 2 * body.length; piece += 1 + piece / 4) {
		scoped_buffer out = { 0 };

		assert_null(pass(&body, piece, &out));
		assert_true(buffer_equal(&out, &expected));
	}
}

static void assert_refused(struct buffer *body, const char *cause)
{
	scoped_buffer out = { 0 };
	const char *problem = pass(body, body->length, &out);

	assert_true(problem && strstr(problem, cause) && !out.length);
	buffer_free(body);
}

TEST(what_cannot_be_read_is_refused)
{
	const size_t too_many = (64 << 20) + 1;
	scoped_free char *zeros = xcalloc(too_many, 1);
	struct buffer body = { 0 };

	buffer_add_text(&body, "plain text");
	assert_refused(&body, "does not consist of");
	add_message(&body, 1, "not zlib", 8);
	assert_refused(&body, "cannot be decompressed");
	buffer_add(&body, "\1\1\0\0\1", 5);
	assert_refused(&body, "over 16 MiB");
	add_compressed(&body, zeros, too_many);
	assert_refused(&body, "over 64 MiB");
}

TEST(a_reason_is_percent_encoded)
{
	scoped(http_clear) struct http_message trailers = { 0 };

	grpc_set_status(&trailers, 403, "caf\xc3\xa9 100%\n");
	assert_string_equal(http_header(&trailers, "grpc-status"), "7");
	assert_string_equal(http_header(&trailers, "grpc-message"), "caf%C3%A9 100%25%0A");
}

RUN(CASE(messages_come_out_plain_however_they_are_cut), CASE(what_cannot_be_read_is_refused),
    CASE(a_reason_is_percent_encoded))
