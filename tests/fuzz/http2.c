/*
 * A byte of options, and then an HTTP/2 connection: parts from client and server in turns. Each
 * piece of a part is a frame without its length: a byte each for type, flags and stream, and the
 * payload. A mutation then seldom breaks the framing, which nghttp2 parses, and reaches what is
 * inside it.
 */
#include "core/gateway/exchange.h"
#include "core/gateway/http.h"
#include "core/gateway/protobuf.h"
#include "tests/fuzz/rig.h"
#include "tests/fuzz/support.h"

#define FRAME_SEPARATOR "\n~\n"

static struct rig rig;

void fuzz_set_up(void)
{
	rig_set_up(&rig);
	rig_add_credential(&rig);
	require(service_load_rules(&rig.service, &ignored) == 0);
}

static void add_frames(struct buffer *out, struct bytes part)
{
	while (part.length) {
		struct bytes frame = take_until(&part, FRAME_SEPARATOR);
		unsigned char header[9] = { 0 };

		header[3] = (unsigned char)take_byte(&frame);
		header[4] = (unsigned char)take_byte(&frame);
		header[8] = (unsigned char)take_byte(&frame);
		header[1] = (unsigned char)(frame.length >> 8);
		header[2] = (unsigned char)frame.length;
		buffer_add(out, header, sizeof(header));
		buffer_add(out, frame.data, frame.length);
	}
	buffer_add_text(out, PART_SEPARATOR);
}

void fuzz_one(struct bytes input)
{
	const unsigned int options = take_byte(&input);
	const struct connection_plan plan = {
		.allowed = { "a.org", 80 },
		.is_cleartext = !(options & 8), /* Without TLS, only this gets values inserted. */
		.http_only = options & 1,
		.has_mcp = options & 128,
	};
	scoped_free char *message = bytes_copy(input);
	scoped_buffer parts = { 0 };
	scoped(leak_scan_free) struct leak_scan leaks = { rig.service.scanner,
							  .values = &rig.service.values };

	protobuf_scan(&leaks, message, input.length);
	buffer_add_text(&parts, HTTP2_PREFACE "\r\nSM\r\n\r\n");
	while (input.length)
		add_frames(&parts, take_part(&input));
	rig.verdict = options & 4 ? 403 : 0;
	exchange_start(rig_connect(&rig, &plan), EXCHANGE_HTTP2);
	rig_converse(&rig, (struct bytes){ parts.data, parts.length },
		     1 + parts.length / (1 + (options >> 4 & 7)));
}
