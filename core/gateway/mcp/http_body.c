#include "core/gateway/mcp/http_body.h"

#include <strings.h>
#include <zlib.h>

#include "core/gateway/mcp/json_scan.h"
#include "core/secrets/encoding_layer.h"
#include "core/util/encoding.h"
#include "core/util/zstd.h"

#define INFLATED_STEP (64 << 10)
#define NULS_IN_CHARACTER_MAX 3 /* In UTF-32. */

struct body_decoder {
	struct zstd_decoder *zstd; /* If this is NULL, `zlib` is in use. */
	z_stream zlib;
};

bool body_decoder_open(struct body_decoder **out, const struct http_message *message)
{
	const char *coding = NULL;
	bool is_zstd;

	for (size_t i = 0; i < message->names.count; i++) {
		const char *value = message->values.items[i];

		if (strcasecmp(message->names.items[i], "Content-Encoding") != 0 || !*value ||
		    strcasecmp(value, "identity") == 0)
			continue;
		if (coding)
			return false;
		coding = value;
	}
	if (!coding)
		return true;
	is_zstd = strcasecmp(coding, "zstd") == 0;
	if (!is_zstd && strcasecmp(coding, "gzip") != 0 && strcasecmp(coding, "deflate") != 0)
		return false;
	*out = xcalloc(1, sizeof(**out));
	if (is_zstd)
		(*out)->zstd = zstd_decoder_new();
	else if (inflateInit2(&(*out)->zlib, GZIP_OR_ZLIB) != Z_OK)
		abort();
	return true;
}

static void on_decoded(void *context, const char *data, size_t length)
{
	struct buffer *out = context;

	if (out->length <= MCP_BODY_BYTES_MAX)
		buffer_add(out, data, length);
}

bool body_decoder_feed(struct body_decoder *self, const char *data, size_t length,
		       struct buffer *out)
{
	z_stream *stream = &self->zlib;
	int status;

	if (self->zstd)
		return zstd_decoder_feed(self->zstd, data, length, on_decoded, out) &&
		       out->length <= MCP_BODY_BYTES_MAX;
	stream->next_in = (Bytef *)data;
	stream->avail_in = (uInt)length;
	do {
		stream->next_out = (Bytef *)buffer_reserve(out, INFLATED_STEP);
		stream->avail_out = INFLATED_STEP;
		status = inflate(stream, Z_SYNC_FLUSH);
		buffer_commit(out, INFLATED_STEP - stream->avail_out);
		if (status == Z_STREAM_END)
			status = inflateReset(stream);
		if (out->length > MCP_BODY_BYTES_MAX)
			return false;
	} while (status == Z_OK && (stream->avail_in || !stream->avail_out));
	return status == Z_OK || status == Z_BUF_ERROR;
}

void body_decoder_close(struct body_decoder **self)
{
	if (*self && (*self)->zstd)
		zstd_decoder_free((*self)->zstd);
	else if (*self)
		inflateEnd(&(*self)->zlib);
	free(*self);
	*self = NULL;
}

static bool starts_with_any(const char *text, const char *const *starts)
{
	while (*starts && strncasecmp(text, *starts, strlen(*starts)) != 0)
		starts++;
	return *starts;
}

bool body_has_plain_charset(const struct http_message *message)
{
	static const char *const plain[] = { "utf-8",	  "utf8",	 "us-ascii", "ascii",
					     "iso-8859-", "windows-125", "binary",   NULL };

	for (size_t i = 0; i < message->names.count; i++) {
		const char *at = message->values.items[i];

		while (strcasecmp(message->names.items[i], "Content-Type") == 0 &&
		       (at = strcasestr(at, "charset"))) {
			at += strlen("charset");
			if (!starts_with_any(at + strspn(at, " \t=\""), plain))
				return false;
		}
	}
	return true;
}

bool body_has_structured_type(const struct http_message *message)
{
	static const char *const types[] = { "json", "urlencoded", NULL };

	for (size_t i = 0; i < message->names.count; i++)
		if (strcasecmp(message->names.items[i], "Content-Type") == 0 &&
		    text_has_any(message->values.items[i], types))
			return true;
	return false;
}

/* Parsers skip byte order marks and comments, and some detect UTF-16 and UTF-32. */
enum body_start body_classify_start(const char *data, size_t length, size_t *at)
{
	for (size_t nuls = 0; *at < length; ++*at) {
		nuls = data[*at] ? 0 : nuls + 1;
		if (nuls > NULS_IN_CHARACTER_MAX)
			return BODY_OTHER;
		if (data[*at] && !is_one_of(data[*at], " \t\r\n\v\f\x1e\xef\xbb\xbf\xfe\xff"))
			return is_one_of(data[*at], "{[/") ? BODY_MAY_BE_JSON : BODY_OTHER;
	}
	return BODY_UNDECIDED;
}

static enum body_kind classify_object(struct json_span object)
{
	static const char *const families[] = { "tools/", "resources/",	 "prompts/",
						"tasks/", "completion/", NULL };
	enum body_kind kind = BODY_NO_MESSAGE;
	struct json_cursor member = json_span_enter(object);

	while (json_span_kind(object) == JSON_KIND_OBJECT && json_cursor_next(&member)) {
		scoped_free char *method = json_span_is_folded(member.key, "method")
						   ? json_span_copy(member.value)
						   : NULL;

		/* A server in C would end the method at a NUL. */
		if (json_span_is_folded(member.key, "method") &&
		    (method ? starts_with_any(method, families)
			    : json_span_kind(member.value) == JSON_KIND_STRING))
			return BODY_MCP_REQUEST;
		if (json_span_is_folded(member.key, "jsonrpc"))
			kind = BODY_JSON_RPC;
	}
	return kind;
}

/* Returns the text without NULs and escapes. The caller frees it. */
static char *flatten(const char *data, size_t length)
{
	scoped_buffer narrow = { 0 }, unescaped = { 0 };
	struct buffer flat = { 0 };

	for (size_t i = 0; i < length; i++)
		if (data[i])
			buffer_add_byte(&narrow, data[i]);
	decode_json_escapes(&unescaped, buffer_text(&narrow), narrow.length);
	decode_percent(&flat, buffer_text(&unescaped), unescaped.length);
	for (size_t i = 0; i < flat.length; i++)
		flat.data[i] = flat.data[i] ?: ' ';
	return buffer_take(&flat);
}

static enum body_kind classify_text(const char *data, size_t length)
{
	static const char *const methods[] = { "\"tools/call",	  "'tools/call",
					       "method=tools/",	  "\"resources/read",
					       "\"prompts/get",	  "method=resources/",
					       "method=prompts/", NULL };
	static const char *const versions[] = { "\"jsonrpc\"", "jsonrpc=2", NULL };
	scoped_free char *flat = flatten(data, length);

	if (text_has_any(flat, methods))
		return BODY_MCP_REQUEST;
	return text_has_any(flat, versions) ? BODY_JSON_RPC : BODY_NO_MESSAGE;
}

enum body_kind body_classify(const char *data, size_t length)
{
	struct json_cursor item;
	struct json_span json;
	struct error ignored;
	enum body_kind kind;

	if (json_scan(data, length, JSON_KEYS_ANY, &json, &ignored))
		return classify_text(data, length);
	if (json_span_kind(json) != JSON_KIND_ARRAY)
		return classify_object(json);
	item = json_span_enter(json);
	for (kind = BODY_NO_MESSAGE; kind != BODY_MCP_REQUEST && json_cursor_next(&item);) {
		const enum body_kind found = classify_object(item.value);

		if (found != BODY_NO_MESSAGE)
			kind = found;
	}
	return kind;
}

json_t *body_load(const char *data, size_t length)
{
	struct json_span json;
	struct error ignored;

	return json_scan(data, length, JSON_KEYS_UNIQUE, &json, &ignored) ? NULL
									  : json_span_load(json);
}

bool target_has_message(const char *target)
{
	const char *query = strchrnul(target, '?');

	return classify_text(query, strlen(query)) == BODY_MCP_REQUEST;
}
