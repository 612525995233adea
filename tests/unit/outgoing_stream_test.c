/* Every encoding that the manual names, in one and two layers, cut at every position. */
#include <zlib.h>

#include "core/secrets/outgoing_stream.h"
#include "core/util/encoding.h"
#include "core/util/zstd.h"
#include "tests/unit/unit.h"

enum encoding { PLAIN, BASE64, WRAPPED_BASE64, HEX, SPACED_HEX, PERCENT, JSON, GZIP, ENCODINGS };

/* Letters after a # are random, up to the next #. The secret starts at the ^. */
static const char *const shapes[] = {
	"DB_PASS='^#aaaaa# w0rd, \"#aaa#\"; <%#aa#>'",
	"just ^ghp_#aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa#",
	"at db://me:^#aaaaa#,#aaaa#;7#aaa#@host",
	"-----BEGIN EC PRIVATE KEY-----\n^#aaaaaaaaaaaaaaaaaaaa#\n#aaa#=\n-----END",
};

struct sample {
	struct buffer text;
	size_t start; /* The first byte that tells anything of the secret. */
};

static struct secret_scanner *scanner;
static struct known_values values;
static uint32_t seed = 18;

static void compress_into(struct buffer *out, const struct buffer *text)
{
	z_stream stream = { .next_in = (Bytef *)text->data, .avail_in = (uInt)text->length };

	assert_int_equal(deflateInit2(&stream, 9, Z_DEFLATED, MAX_WBITS + 16, 8, 0), Z_OK);
	stream.avail_out = (uInt)deflateBound(&stream, text->length);
	stream.next_out = (Bytef *)buffer_reserve(out, stream.avail_out);
	assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
	buffer_commit(out, stream.total_out);
	deflateEnd(&stream);
}

static void encode(struct sample *sample, enum encoding encoding, size_t width)
{
	scoped_buffer in = sample->text;
	struct buffer *out = &sample->text;
	size_t start = sample->start;

	*out = (struct buffer){ 0 };
	if (encoding == BASE64 || encoding == WRAPPED_BASE64) {
		encode_base64(out, in.data, in.length);
		buffer_truncate(&in, 0);
		buffer_add(&in, out->data, out->length);
		buffer_truncate(out, 0);
		start = start * 8 / 6;
	}
	buffer_add_text(out, "{");
	sample->start = out->length;
	if (encoding == GZIP)
		compress_into(out, &in);
	for (size_t i = 0; encoding != GZIP && i < in.length; i++) {
		unsigned char byte = (unsigned char)in.data[i];

		if (encoding == WRAPPED_BASE64 || encoding == SPACED_HEX)
			buffer_add_text(out, i % width == 0	      ? "\r\n"
					     : encoding == SPACED_HEX ? " "
								      : "");
		sample->start = i == start ? out->length : sample->start;
		if (encoding == HEX || encoding == SPACED_HEX || encoding == PERCENT)
			buffer_printf(out, "%s%02x", encoding == PERCENT ? "%" : "", byte);
		else if (encoding == JSON && byte < 0x80)
			buffer_printf(out, "\\u%04x", byte);
		else
			buffer_add_byte(out, byte);
	}
	buffer_add_text(out, "}");
}

/* The value of a DB_PASS becomes the only known one. */
static struct sample fill(const char *shape)
{
	struct sample sample = { 0 };
	bool is_random = false;

	for (const char *at = shape; *at; at++)
		if (*at == '#')
			is_random = !is_random;
		else if (*at == '^')
			sample.start = sample.text.length;
		else
			buffer_add_byte(&sample.text, is_random
							      ? (at - shape) % 2 * 32 + 'A' +
									(int)next_random(&seed, 23)
							      : *at);
	known_values_free(&values);
	if (text_starts(shape, "DB_PASS"))
		known_values_add_text(&values, ".env", sample.text.data);
	buffer_add_text(&sample.text, "\n");
	return sample;
}

struct receiver {
	struct buffer log;
	size_t before_verdict;
	bool was_asked, was_refused;
};

/* Masks every secret, and refuses if that cannot be done. */
static void take(struct receiver *receiver, struct outgoing *flow, const char *data, size_t length,
		 enum outgoing_pace pace)
{
	buffer_add(&flow->held, data, length);
	outgoing_scan(flow, pace);
	do {
		for (size_t i = 0; i < flow->leaks->count; i++) {
			flow->leaks->found[i].is_masked = receiver->was_asked = true;
			receiver->was_refused |= flow->leaks->found[i].is_unmaskable;
		}
	} while (!receiver->was_refused && !outgoing_mask(flow));
	if (receiver->was_refused)
		return;
	data = outgoing_ready(flow, &length);
	buffer_add(&receiver->log, data, length);
	receiver->before_verdict += receiver->was_asked ? 0 : length;
	outgoing_advance(flow);
}

/* The first piece ends at `cut`, and the others have `step` bytes. */
static struct receiver send_cut(const struct buffer *text, size_t cut, size_t step,
				enum outgoing_pace pace)
{
	scoped(leak_scan_free) struct leak_scan scan = { scanner, .values = &values };
	scoped(outgoing_free) struct outgoing flow = { .leaks = &scan };
	struct receiver receiver = { 0 };

	for (size_t at = 0; at < text->length && !receiver.was_refused; at = cut, cut += step) {
		cut = MIN(cut, text->length);
		take(&receiver, &flow, text->data + at, cut - at,
		     cut == text->length ? OUTGOING_END : pace);
	}
	return receiver;
}

/* Returns what the receiver gets, which is the same for every cut. */
static char *check_cuts(const char *shape, enum encoding inner, enum encoding outer, size_t width)
{
	struct sample sample = fill(shape);
	struct receiver whole;

	encode(&sample, inner, width);
	encode(&sample, outer, width);
	whole = send_cut(&sample.text, sample.text.length, 1, OUTGOING_EAGER);
	for (size_t cut = 0; cut < sample.text.length; cut++) {
		/* In place of a cut at 0, it comes byte by byte. */
		struct receiver receiver = send_cut(&sample.text, MAX(cut, 1),
						    cut ? sample.text.length : 1, OUTGOING_EAGER);

		if (!receiver.was_asked || receiver.before_verdict > sample.start ||
		    receiver.was_refused != (inner == GZIP || outer == GZIP) ||
		    (receiver.was_refused ? receiver.log.length > sample.start
					  : !text_equal(receiver.log.data, whole.log.data)))
			fail_msg("%s in %d in %d, width %zu, cut at %zu: asked %d, and sent %s",
				 shape, inner, outer, width, cut, receiver.was_asked,
				 buffer_text(&receiver.log));
		buffer_free(&receiver.log);
	}
	assert_true(whole.was_refused || whole.log.length == sample.text.length);
	buffer_free(&sample.text);
	return buffer_take(&whole.log);
}

static void load_rules(void)
{
	struct error err;

	assert_true(scanner || secrets_load(&scanner, "profiles/" SECRET_RULES, &err) == 0);
}

/* Two different secrets give the same masked bytes, so those tell nothing of either. */
TEST(no_part_of_a_secret_leaves_wherever_the_stream_is_cut)
{
	load_rules();
	for (size_t i = 0; i < ARRAY_SIZE(shapes) * ENCODINGS * ENCODINGS; i++) {
		const char *shape = shapes[i % ARRAY_SIZE(shapes)];
		enum encoding inner = i / ARRAY_SIZE(shapes) % ENCODINGS,
			      outer = (enum encoding)(i / ARRAY_SIZE(shapes) / ENCODINGS);
		size_t width = 1 + next_random(&seed, 20);
		scoped_free char *masked = check_cuts(shape, inner, outer, width);
		struct sample other = fill(shape);
		struct receiver receiver;

		encode(&other, inner, width);
		encode(&other, outer, width);
		receiver = send_cut(&other.text, other.text.length, 1, OUTGOING_EAGER);
		assert_string_equal(masked, buffer_text(&receiver.log));
		buffer_free(&receiver.log);
		buffer_free(&other.text);
	}
}

TEST(a_secret_is_masked_across_the_batches_of_a_long_body)
{
	load_rules();
	for (size_t i = 0; i < 40; i++) {
		struct sample sample = fill(shapes[i % ARRAY_SIZE(shapes)]);
		/* Around the end of a batch, and around where its held part starts. */
		size_t before = (i < 20 ? 256 << 10 : 240 << 10) - next_random(&seed, 200);
		scoped_buffer body = { 0 };
		struct receiver alone, within;

		encode(&sample, SPACED_HEX, 16);
		alone = send_cut(&sample.text, sample.text.length, 1, OUTGOING_BATCH);
		buffer_printf(&body, "%*s%s%300000s", (int)before, "", sample.text.data, "");
		within = send_cut(&body, 64 << 10, 64 << 10, OUTGOING_BATCH);
		assert_int_equal(within.log.length, body.length);
		assert_true(within.before_verdict <= before + sample.start);
		assert_memory_equal(within.log.data + before, alone.log.data, alone.log.length);
		buffer_free(&alone.log);
		buffer_free(&within.log);
		buffer_free(&sample.text);
	}
}

TEST(a_compressed_body_waits_whole)
{
	load_rules();
	for (int is_zstd = 0; is_zstd < 2; is_zstd++) {
		scoped_buffer text = fill(shapes[1]).text;
		scoped_buffer packed = { 0 };

		if (is_zstd)
			zstd_encode(&packed, text.data, text.length);
		else
			compress_into(&packed, &text);
		for (size_t cut = 1; cut < packed.length; cut++) {
			struct receiver receiver =
				send_cut(&packed, cut, packed.length, OUTGOING_EAGER);

			assert_true(receiver.was_asked && !receiver.was_refused);
			assert_int_equal(receiver.before_verdict, 0);
			assert_in_range(receiver.log.length, 1, packed.length - 10);
			buffer_free(&receiver.log);
		}
	}
}

TEST(a_long_compressed_body_goes_on_unless_it_has_a_secret)
{
	scoped_buffer text = { 0 };

	load_rules();
	known_values_free(&values);
	for (size_t i = 0; i < 17 << 20; i++)
		buffer_add_byte(&text, (int)(next_random(&seed, 1 << 24) >> 16));
	for (int has_secret = 0; has_secret < 2; has_secret++) {
		scoped_buffer packed = { 0 };
		struct receiver receiver;

		if (has_secret) {
			scoped_buffer token = fill(shapes[1]).text;

			memcpy(text.data + 1000, token.data, token.length);
		}
		zstd_encode(&packed, text.data, text.length);
		receiver = send_cut(&packed, 1 << 20, 1 << 20, OUTGOING_BATCH);
		assert_int_equal(receiver.was_refused, has_secret);
		assert_int_equal(receiver.log.length, has_secret ? 0 : packed.length);
		assert_memory_equal(buffer_text(&receiver.log), packed.data, receiver.log.length);
		buffer_free(&receiver.log);
	}
}

static void check_masked(const char *value, const char *text, const char *expected)
{
	struct receiver receiver;

	load_rules();
	known_values_free(&values);
	known_values_add(&values, "value", value, false);
	known_values_add(&values, "shorter", "Made-up-start", false);
	receiver = send_cut(&(struct buffer){ (char *)text, .length = strlen(text) }, 1, 1,
			    OUTGOING_EAGER);
	assert_string_equal(receiver.log.data, expected);
	buffer_free(&receiver.log);
}

TEST(a_mask_leaves_json_valid)
{
	check_masked("nMadeUp95", "\"\\nMadeUp95\"", "\"xxxxxxxxxx\"");
	check_masked("MadeUp95\\", "\"MadeUp95\\\\\"", "\"xxxxxxxxxx\"");
	check_masked("Made\"Up95", "\"Made\\\"Up95\"", "\"xxxxxxxxxx\"");
	check_masked("12345678", "{\"a\": 12345678, \"b\": \"12345678\"}",
		     "{\"a\": 99999999, \"b\": \"xxxxxxxx\"}");
}

TEST(a_mask_covers_all_of_a_secret)
{
	check_masked("Made-up-start and end", "Made-up-start and end.", "xxxxxxxxxxxxxxxxxxxxx.");
	check_masked("unrelated", "token=aB3dE5gH7jK9mN1pQ2sT4v%2FwX6z y",
		     "token=xxxxxxxxxxxxxxxxxxxxxx%78xxxx y");
	check_masked("unrelated",
		     "[\"-----BEGIN PRIVATE KEY-----\", \"MIIEvQIBADANBgkqhkiG\\n\", \"AQ==\", "
		     "\"-----END\", true]",
		     "[\"-----BEGIN PRIVATE KEY-----\", \"xxxxxxxxxxxxxxxxxxxx\\n\", \"xxxx\", "
		     "\"-----END\", true]");
	check_masked("unrelated",
		     "-----BEGIN PRIVATE KEY-----\n 2\tMIIEvQIBADANBgkqhkiG\nand so on",
		     "-----BEGIN PRIVATE KEY-----\n 2\txxxxxxxxxxxxxxxxxxxx\nand so on");
}

TEST(a_weak_password_is_masked_only_where_it_is_a_password)
{
	static const char *const cases[][2] = {
		{ "DB_PASSWORD: postgres\n", "DB_PASSWORD: xxxxxxxx\n" },
		{ "DB_PASSWORD = 'postgres'", "DB_PASSWORD = 'xxxxxxxx'" },
		{ "{\"MAIL_PASS\": \"ab\"}", "{\"MAIL_PASS\": \"xx\"}" },
		{ "\"{\\\"MAIL_PASS\\\":\\\"ab\\\"}\"", "\"{\\\"MAIL_PASS\\\":\\\"xx\\\"}\"" },
		{ "postgres://postgres:postgres@db", "postgres://postgres:xxxxxxxx@db" },
		{ "amqp://guest:guest@mq redis://:ab@db", "amqp://guest:xxxxx@mq redis://:xx@db" },
		{ "DB_USER: postgres, MAIL_PASS: abc, mailto:ab@a.test, a://b:abc@d, a://b:ab/c" },
	};

	load_rules();
	known_values_free(&values);
	known_values_add_text(&values, ".env",
			      "DB_PASSWORD=postgres\nMAIL_PASS=ab\nQUEUE=amqp://guest:guest@mq\n");
	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		const char *text = cases[i / 2][0];
		struct receiver receiver =
			send_cut(&(struct buffer){ (char *)text, .length = strlen(text) }, 1,
				 i % 2 ? 1 : 999, OUTGOING_EAGER);

		assert_string_equal(receiver.log.data, cases[i / 2][1] ?: text);
		buffer_free(&receiver.log);
	}
}

TEST(a_value_beyond_ascii_is_found_when_encoded)
{
	check_masked("m\u00e4de\u20acup\U0001f511z",
		     "\"\\u00e9m\\u00e4de\\u20ACup\\ud83d\\udd11z\\ud83d\"",
		     "\"\\u00e9x\\u0078xx\\u0078xx\\u0078\\u0078x\\ud83d\"");
	check_masked("\u00e4bcdef\u00e4gh1", "(w6RiY2RlZsOkZ2gx)", "(eHh4eHh4eHh4eHh4)");
	check_masked("\u043f\u0430\u0440\u043e\u043b\u044c", "(0L/QsNGA0L7Qu9GM)",
		     "(eHh4eHh4eHh4eHh4)");
	check_masked("ab\u00e4cd\u00e4", "(6162c3a46364c3a4)", "(7878787878787878)");
}

/* Sends copies of a gzip stream of zeros, and then one that ends in the text. */
static bool refuses_gzip(size_t copies, size_t zeros, const char *end)
{
	scoped_buffer text = { 0 }, body = { 0 };
	struct receiver receiver;

	memset(buffer_reserve(&text, zeros), 0, zeros);
	buffer_commit(&text, zeros);
	buffer_add_text(&body, "file: ");
	while (copies--)
		compress_into(&body, &text);
	buffer_add_text(&text, end);
	compress_into(&body, &text);
	receiver = send_cut(&body, body.length / 2, body.length, OUTGOING_BATCH);
	assert_int_equal(receiver.log.length, receiver.was_refused ? 0 : body.length);
	buffer_free(&receiver.log);
	return receiver.was_refused;
}

TEST(gzip_inside_a_body_is_read_whole_or_asked_about)
{
	scoped_buffer token = fill(shapes[1]).text;

	load_rules();
	assert_true(refuses_gzip(0, 2 << 20, token.data));
	assert_true(refuses_gzip(20, 100, token.data));
	assert_false(refuses_gzip(1, 2 << 20, "nothing"));
	assert_true(refuses_gzip(0, 65 << 20, "nothing"));
}

/* Returns how many bytes go before there is a question. */
static size_t send_messages(const char *text, size_t cut, size_t step)
{
	scoped(leak_scan_free) struct leak_scan scan = { scanner, .values = &values };
	scoped(message_ends_free) struct message_ends ends = { 0 };
	size_t at = 0;

	for (; text[at]; at = cut, cut += step) {
		cut = MIN(cut, strlen(text));
		message_ends_scan(&ends, &scan, text + at, cut - at, true);
		leak_scan_search(&scan, (struct leak_text){ text + at, .length = cut - at });
		if (scan.count)
			break;
	}
	return at;
}

TEST(a_secret_that_is_divided_among_messages_is_stopped)
{
	static const char sanitize[] =
		"ping eyJhIjoiYiIsImMiOiJkZWZnaGlqa2wifQ token password sk-learn";

	load_rules();
	for (int i = 0; i < 6; i++) {
		struct sample sample = fill(shapes[i % 2]);
		size_t growth = i / 2 == PLAIN ? 1 : 2, step;

		encode(&sample, (enum encoding[]){ PLAIN, BASE64, HEX }[i / 2], 0);
		for (size_t cut = 0; cut < sample.text.length; cut++) {
			step = cut ? sample.text.length : 1;
			assert_in_range(send_messages(sample.text.data, MAX(cut, 1), step), 0,
					sample.start + (i / 2	? 15
							: i % 2 ? 11
								: 7) *
							       growth);
		}
		buffer_free(&sample.text);
	}
	assert_int_equal(send_messages(sanitize, 1, 1), strlen(sanitize));
}

TEST(every_secret_of_a_flood_is_masked)
{
	scoped_buffer text = { 0 }, masked = { 0 };

	for (int i = 0; i < 20000; i++) {
		buffer_printf(&text, "token=ghp_MadeUp%030d\n", i);
		buffer_add_text(&masked, "token=xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx\n");
	}
	load_rules();
	for (enum outgoing_pace pace = OUTGOING_BATCH; pace <= OUTGOING_EAGER; pace++) {
		struct receiver receiver = send_cut(&text, 65537, 65537, pace);

		assert_true(text_equal(receiver.log.data, masked.data));
		buffer_free(&receiver.log);
	}
}

TEST(a_finished_line_of_json_does_not_wait)
{
	scoped(leak_scan_free) struct leak_scan scan = { .values = &values };
	scoped(outgoing_free) struct outgoing flow = { .leaks = &scan };
	struct receiver receiver = { 0 };

	load_rules();
	scan.scanner = scanner;
	take(&receiver, &flow, "{\"a\": \"b\\n\"}\n", 13, OUTGOING_EAGER);
	assert_int_equal(receiver.log.length, 13);
	buffer_free(&receiver.log);
}

RUN(CASE(a_weak_password_is_masked_only_where_it_is_a_password),
    CASE(gzip_inside_a_body_is_read_whole_or_asked_about),
    CASE(a_secret_that_is_divided_among_messages_is_stopped),
    CASE(no_part_of_a_secret_leaves_wherever_the_stream_is_cut),
    CASE(a_secret_is_masked_across_the_batches_of_a_long_body), CASE(a_compressed_body_waits_whole),
    CASE(a_long_compressed_body_goes_on_unless_it_has_a_secret), CASE(a_mask_leaves_json_valid),
    CASE(a_mask_covers_all_of_a_secret), CASE(a_value_beyond_ascii_is_found_when_encoded),
    CASE(every_secret_of_a_flood_is_masked), CASE(a_finished_line_of_json_does_not_wait))
