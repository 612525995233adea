#include "core/secrets/redact_transcript.h"

#define NESTING_MAX 4 /* Of JSON in a string of other JSON. */
#define ENCODED_LENGTH_MIN 8192
#define BASE64 "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="

struct transcript_masker {
	struct redactor *redactor;
	int nesting;
};

static bool mask_content(struct transcript_masker, struct buffer *content, const char *key);

/*
 * The assistant needs these fields to resume, so a short password that is also a word is left in
 * them.
 */
static enum redact_form form_of(const char *key)
{
	static const char *const names[] = { "id",	 "type",    "role", "name",
					     "model",	 "cwd",	    "path", "directory",
					     "worktree", "project", "root", NULL };

	return text_ends_any(key, names) ? REDACT_PATH : REDACT_TEXT;
}

/*
 * Ciphertext and images are left alone, because a server rejects them if a chance match is masked.
 */
static bool is_opaque(const char *key, const char *text, size_t length)
{
	static const char *const sealed[] = { "signature", "encrypted_content", "EncryptedContent",
					      NULL };
	const char *start = text_starts(text, "data:") ? strchrnul(text, ',') : text;

	start += *start == ',';
	return text_ends_any(key, sealed) ||
	       (length >= ENCODED_LENGTH_MIN && start + strspn(start, BASE64) == text + length);
}

/* A server rejects masked reasoning whose signature no longer matches, but accepts it unsigned. */
static void unsign(json_t *object)
{
	if (field_is(object, "type", "reasoning"))
		json_object_del(object, "metadata");
	if (!field_is(object, "type", "thinking") || json_object_del(object, "signature") < 0)
		return;
	field_set_text(object, "type", "text");
	json_object_set(object, "text", json_object_get(object, "thinking"));
	json_object_del(object, "thinking");
}

static bool mask_json(struct transcript_masker self, json_t *json, const char *key)
{
	const char *text = json_string_value(json);
	scoped_buffer content = { 0 };
	bool changed = false;
	json_t *item;

	if (text && !is_opaque(key, text, json_string_length(json))) {
		buffer_add(&content, text, json_string_length(json));
		changed = mask_content(self, &content, key);
		if (changed && json_string_setn(json, content.data, content.length) < 0)
			json_string_set(json, REDACTED);
	}
	for (size_t i = 0; i < json_array_size(json); i++)
		changed |= mask_json(self, json_array_get(json, i), key);
	json_object_foreach(json, key, item) {
		changed |= mask_json(self, item, key);
	}
	if (changed)
		unsign(json);
	return changed;
}

static json_t *parse(const char *text, size_t length)
{
	return length && (*text == '{' || *text == '[')
		       ? json_loadb(text, length, JSON_ALLOW_NUL, NULL)
		       : NULL;
}

/* Appends `json`, masked, or else the text that it was parsed from. */
static bool add_json(struct transcript_masker self, struct buffer *out, json_t *json,
		     const char *text, size_t length)
{
	scoped_free char *masked = NULL;

	self.nesting++;
	masked = mask_json(self, json, "") ? json_dumps(json, JSON_COMPACT) : NULL;
	buffer_add(out, masked ?: text, masked ? strlen(masked) : length);
	buffer_add(out, "\n", masked && text[length - 1] == '\n');
	return masked;
}

/*
 * A line that does not parse, for example because of half a surrogate pair, is masked as a file, so
 * that no mask covers a quote.
 */
static bool add_lines(struct transcript_masker self, struct buffer *out,
		      const struct buffer *content)
{
	bool changed = false;

	for (size_t at = 0, length; at < content->length; at += length) {
		const char *line = content->data + at,
			   *end = memchr(line, '\n', content->length - at);
		scoped_json *json = NULL;

		length = end ? (size_t)(end + 1 - line) : content->length - at;
		json = parse(line, length);
		changed |=
			json ? add_json(self, out, json, line, length)
			     : redact_start(self.redactor, out, line, length, length, REDACT_FILE);
	}
	return changed;
}

static bool mask_content(struct transcript_masker self, struct buffer *content, const char *key)
{
	const char *text = buffer_text(content);
	size_t length = content->length;
	scoped_json *json = self.nesting < NESTING_MAX ? parse(text, length) : NULL;
	scoped_buffer out = { 0 };
	bool changed;

	if (json)
		changed = add_json(self, &out, json, text, length);
	else if (!self.nesting && text_starts(text, "{\""))
		changed = add_lines(self, &out, content);
	else
		changed = redact_start(self.redactor, &out, text, length, length, form_of(key));
	if (!changed || buffer_equal(&out, content))
		return false;
	buffer_truncate(content, 0);
	buffer_add(content, out.data, out.length);
	return true;
}

bool redact_transcript(struct redactor *redactor, struct buffer *content, const char *key)
{
	return mask_content((struct transcript_masker){ redactor, 0 }, content, key);
}
