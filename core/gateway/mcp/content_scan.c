#include "core/gateway/mcp/content_scan.h"

#include "core/net/mcp_protocol.h"
#include "core/secrets/leaks.h"
#include "core/util/utf8.h"

#define WITHHELD_MAX 256
#define WITHHOLDING_BYTES_MAX (128 << 20) /* Of the work to find them. */
#define SEARCH_COST 1024
#define BATCH_BYTES (32 << 10)
/* The supervisor cuts it, and must see the whole of a secret that it cuts through. */
#define EXCERPT_BYTES (MCP_EXCERPT_MAX + SPANS_REACH)

/* Short strings are joined, since each search has a fixed cost, and a phrase may span several. */
struct search {
	struct service *service;
	struct buffer batch, *excerpt;
	bool is_text_next; /* The last key was one whose value is meant to be read. */
	bool is_definition;
	const char *found;
};

/* Keys and values are kept apart, as they are in the JSON. */
static bool join_decoded(void *joined, struct json_text text, bool is_key UNUSED)
{
	buffer_add(joined, text.data, text.length);
	buffer_add_text(joined, "\"\n");
	return true;
}

struct withholding {
	struct leak_scan *scan;
	struct strlist *hashes;
	size_t bytes;
};

static bool withhold_if_encoded(void *context, struct json_text text, bool is_key UNUSED)
{
	struct withholding *self = context;

	self->scan->has_encoded = false;
	leak_scan_search(self->scan, (struct leak_text){ text.data, .length = text.length });
	if (self->scan->has_encoded) {
		const struct digest hash = hash_bytes(text.data, text.length);

		strlist_add(self->hashes, hash.hex);
	}
	self->bytes += SEARCH_COST + self->scan->inflated_bytes;
	return self->hashes->count < WITHHELD_MAX && self->bytes < WITHHOLDING_BYTES_MAX;
}

int mcp_scan_secrets(struct service *service, struct json_span json, struct mcp_secrets *out,
		     struct error *err)
{
	scoped(leak_scan_free) struct leak_scan scan = { .values = &service->values };
	scoped_buffer decoded = { 0 };

	if (!json.data)
		return 0;
	if (service_load_rules(service, err) < 0)
		return -1;
	scan.scanner = service->scanner;
	leak_scan_search(&scan, (struct leak_text){ json.data, .length = json.length });
	/* The message's own escapes must not use up one of the layers that the search decodes. */
	if (memchr(json.data, '\\', json.length)) {
		json_span_strings(json, join_decoded, &decoded);
		leak_scan_search(&scan,
				 (struct leak_text){ decoded.data, .length = decoded.length });
	}
	array_foreach(const struct leak, leak, scan.found, scan.count)
		if (!leak->is_placeholder) {
			strlist_add(out->names, leak->name);
			strlist_add(out->hashes, leak->id.hex);
		}
	if (scan.has_encoded && out->withheld) {
		struct withholding each = { &scan, .hashes = out->withheld };

		out->withholds_all = !json_span_strings(json, withhold_if_encoded, &each);
	}
	return 0;
}

bool mcp_scan_must_withhold(struct service *service, const char *text)
{
	scoped(leak_scan_free) struct leak_scan scan = { .values = &service->values };
	struct error ignored;

	if (service_load_rules(service, &ignored) < 0)
		return true;
	scan.scanner = service->scanner;
	leak_scan_search(&scan, (struct leak_text){ text, .length = strlen(text) });
	return scan.has_encoded;
}

static void search_text(struct search *self, const char *text, size_t length)
{
	if (!self->found && length)
		self->found =
			service_find_injection(self->service, text, length, self->is_definition);
}

static void add_to_excerpt(struct buffer *excerpt, const char *text, size_t length)
{
	if (excerpt->length && excerpt->length < EXCERPT_BYTES)
		buffer_add_byte(excerpt, '\n');
	for (size_t i = 0; i < length && excerpt->length < EXCERPT_BYTES; i++)
		buffer_add_byte(excerpt, text[i] ? text[i] : ' ');
}

static bool is_word(struct json_text text, const char *word)
{
	return text.length == strlen(word) && memcmp(text.data, word, text.length) == 0;
}

static bool search_string(void *context, struct json_text text, bool is_key)
{
	struct search *self = context;

	if (self->excerpt && self->is_text_next && !is_key)
		add_to_excerpt(self->excerpt, text.data, text.length);
	self->is_text_next = is_key && (is_word(text, "text") || is_word(text, "message"));
	if (text.length >= BATCH_BYTES) {
		search_text(self, text.data, text.length);
		return true;
	}
	buffer_add(&self->batch, text.data, text.length);
	buffer_add_byte(&self->batch, '\n');
	if (self->batch.length >= BATCH_BYTES) {
		search_text(self, self->batch.data, self->batch.length);
		buffer_truncate(&self->batch, 0);
	}
	return true;
}

static const char *search(struct search self, struct json_span json)
{
	json_span_strings(json, search_string, &self);
	search_text(&self, self.batch.data, self.batch.length);
	buffer_free(&self.batch);
	return self.found;
}

const char *mcp_scan_result(struct service *service, struct json_span json, struct buffer *excerpt)
{
	const char *found = search((struct search){ service, .excerpt = excerpt }, json);

	if (!excerpt->length)
		add_to_excerpt(excerpt, json.data, json.length);
	return found;
}

/* Emoji and several scripts need single joiners and direction marks. */
static bool is_all_visible(void *context UNUSED, struct json_text text, bool is_key UNUSED)
{
	bool follows_mark = false;

	for (size_t at = 0, size; at < text.length; at += size) {
		uint32_t c = (unsigned char)text.data[at];
		bool is_mark;

		size = c < 0x80 ? 1 : utf8_decode(text.data + at, text.length - at, &c);
		is_mark = c >= 0x200c && c <= 0x200f;
		if (c == '\033' ||
		    (c >= 0x80 && utf8_is_invisible(c) && (follows_mark || !is_mark)))
			return false;
		follows_mark = is_mark;
	}
	return true;
}

const char *mcp_scan_definition(struct service *service, struct json_span json)
{
	const char *found = search((struct search){ service, .is_definition = true }, json);

	if (found || json_span_strings(json, is_all_visible, NULL))
		return found;
	return "invisible characters";
}
