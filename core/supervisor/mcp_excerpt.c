#include "core/supervisor/mcp_excerpt.h"

#include "core/util/hash.h"

#define DEPTH_MAX 64
#define KEY_BYTES_MAX 256
#define VALUE_COST 8 /* Each value uses this much room besides its text. */
#define CUT "…"
#define NUL_SIGN "␀"

struct excerpt {
	struct redactor *redactor;
	const struct mcp_report *question; /* Or NULL. */
	size_t room;
	bool is_short;
};

static bool is_withheld(const struct mcp_report *question, const char *text, size_t length)
{
	struct digest hash;

	if (!question || !question->withheld.count || question->withholds_all)
		return question && question->withholds_all;
	hash = hash_bytes(text, length);
	return strlist_has(&question->withheld, hash.hex);
}

/* A text gets half of the room that is left, so that a long one cannot hide those after it. */
static json_t *copy_text(struct excerpt *self, const char *text, size_t length, size_t limit)
{
	scoped_buffer masked = { 0 }, shown = { 0 };
	size_t kept = MIN(length, MIN(limit, self->room / 2));

	if (is_withheld(self->question, text, length)) {
		self->is_short = true;
		return json_string(MCP_WITHHELD);
	}
	while (kept && kept < length && (text[kept] & 0xc0) == 0x80)
		kept--;
	redact_start(self->redactor, &masked, text, length, kept, REDACT_TEXT);
	for (const char *at = buffer_text(&masked), *end = at + masked.length; at < end;) {
		buffer_add_text(&shown, at);
		at += strlen(at);
		buffer_add_text(&shown, at++ < end ? NUL_SIGN : "");
	}
	buffer_add_text(&shown, kept < length ? CUT : "");
	self->is_short |= kept < length;
	self->room -= kept;
	return json_string(buffer_text(&shown)) ?: json_string(REDACTED);
}

static bool take_room(struct excerpt *self, int depth)
{
	const bool fits = self->room >= VALUE_COST && depth < DEPTH_MAX;

	self->room -= fits ? VALUE_COST : 0;
	self->is_short |= !fits;
	return fits;
}

static json_t *copy_value(struct excerpt *, const json_t *, int depth);

/* For the same reason, a list or an object leaves a quarter of the room to what follows it. */
static json_t *copy_members(struct excerpt *self, const json_t *value, int depth)
{
	json_t *copy = json_is_array(value) ? json_array() : json_object(), *member;
	const size_t reserved = depth ? self->room / 4 : 0;
	const char *key;

	self->room -= reserved;
	for (size_t i = 0; i < json_array_size(value) && take_room(self, depth); i++)
		json_array_append_new(copy, copy_value(self, json_array_get(value, i), depth + 1));
	json_object_foreach((json_t *)value, key, member) {
		scoped_json *name = NULL;

		if (!take_room(self, depth))
			break;
		name = copy_text(self, key, strlen(key), KEY_BYTES_MAX);
		self->is_short |= json_object_get(copy, json_string_value(name)) != NULL;
		json_object_set_new(copy, json_string_value(name),
				    copy_value(self, member, depth + 1));
	}
	self->room += reserved;
	return copy;
}

static json_t *copy_value(struct excerpt *self, const json_t *value, int depth)
{
	if (json_is_string(value))
		return copy_text(self, json_string_value(value), json_string_length(value),
				 SIZE_MAX);
	if (json_is_array(value) || json_is_object(value))
		return copy_members(self, value, depth);
	return json_incref((json_t *)value);
}

json_t *mcp_excerpt_withholding(struct redactor *redactor, const json_t *value,
				const struct mcp_report *question, size_t bytes, bool *is_short)
{
	struct excerpt self = { redactor, question, .room = bytes };
	json_t *copy = copy_value(&self, value, 0);

	*is_short |= self.is_short;
	return copy;
}

json_t *mcp_excerpt(struct redactor *redactor, const json_t *value, size_t bytes, bool *is_short)
{
	return mcp_excerpt_withholding(redactor, value, NULL, bytes, is_short);
}

/* Each value but the outermost follows a comma, or is the first in its array or object. */
size_t mcp_parsed_bytes(const char *text, size_t length)
{
	bool in_string = false;
	size_t values = 1;

	for (size_t i = 0; i < length; i++) {
		if (text[i] == '"')
			in_string = !in_string;
		else if (in_string)
			i += text[i] == '\\';
		else if (text[i] == '[' || text[i] == '{')
			values += i + 1 < length && text[i + 1] != ']' && text[i + 1] != '}';
		else
			values += text[i] == ',';
	}
	return length + values * MCP_VALUE_BYTES;
}
