/* Replaces the secrets that redact_search.c finds in a text, a command or an event. */
#include "core/event/command_line.h"
#include "core/secrets/redact_search.h"

#define KEY_START "-----BEGIN "
#define KEY_LINE_MAX 64

/*
 * Appends a part of the text, masked. `next` indexes the first match that may overlap the part, and
 * is advanced. Returns whether anything was masked.
 */
static bool add_masked(struct redactor *self, struct buffer *out, const char *text,
		       struct shell_span part, const struct spans *spans, size_t *next)
{
	size_t at = part.start;
	bool is_masked = false;

	for (; *next < spans->count && spans->finds[*next].offset < part.end; ++*next) {
		const struct secret *find = &spans->finds[*next];
		size_t start = MAX(find->offset, at), end = find->offset + find->length;

		if (MIN(end, part.end) > start) {
			buffer_add(out, text + at, start - at);
			buffer_add_text(out, REDACTED);
			at = MIN(end, part.end);
			is_masked = true;
			if (self->report)
				*array_push(self->report->finds, self->report->count) = *find;
		}
		if (end > part.end)
			break;
	}
	buffer_add(out, text + at, part.end - at);
	return is_masked;
}

bool redact_start(struct redactor *self, struct buffer *out, const char *text, size_t length,
		  size_t limit, enum redact_form form)
{
	scoped_spans spans = { 0 };

	redact_find(self, &spans, text, MIN(length, limit + SPANS_REACH), form);
	return add_masked(self, out, text, (struct shell_span){ 0, MIN(length, limit) }, &spans,
			  &(size_t){ 0 });
}

static void note_start(void *has_start, size_t offset UNUSED)
{
	*(bool *)has_start = true;
}

/* A cheap test that rules out nearly every text. */
static bool may_have_secret(struct redactor *self, const char *text, size_t length)
{
	bool has_start = false;

	index_update(self, text, length);
	secrets_locate(self->scanner, text, length, note_start, &has_start);
	return has_start;
}

char *redact_text(struct redactor *self, const char *text, enum redact_form form)
{
	scoped_buffer masked = { 0 };
	size_t length = strlen(text);

	return redact_start(self, &masked, text, length, length, form) ? buffer_take(&masked)
								       : NULL;
}

/* If the words contain a secret, fills `masked` and returns true. */
static bool mask_words(struct redactor *self, const struct strlist *argv, struct strlist *masked)
{
	scoped(shell_command_free) struct shell_command command = { 0 };
	scoped_spans spans = { 0 };
	bool is_masked = false;

	for (size_t i = 0; i < argv->count; i++) {
		buffer_add(&command.text, &(char){ SHELL_WORD_GAP }, i > 0);
		buffer_add_text(&command.text, argv->items[i]);
	}
	if (!may_have_secret(self, command.text.data, command.text.length))
		return false;
	for (size_t i = 0, start = 0; i < argv->count; start = command.words[i++].end + 1)
		*array_push(command.words, command.count) =
			(struct shell_span){ start, start + strlen(argv->items[i]) };
	search_command(&(struct secret_search){ self, .finds = &spans }, &command);
	for (size_t i = 0, next = 0; spans.count && i < command.count; i++) {
		struct buffer word = { 0 };

		is_masked |=
			add_masked(self, &word, command.text.data, command.words[i], &spans, &next);
		strlist_adopt(masked, buffer_take(&word));
	}
	if (!is_masked)
		strlist_free(masked);
	return is_masked;
}

bool redact_argv(struct redactor *self, struct strlist *argv)
{
	struct strlist masked = { 0 };

	if (!mask_words(self, argv, &masked))
		return false;
	strlist_free(argv);
	*argv = masked;
	return true;
}

const struct action *redact_action(struct redactor *self, const struct action *action,
				   struct masked_action *masked)
{
	masked->action = *action;
	if (action->type == ACTION_EXEC) {
		if (action->exec.label &&
		    (masked->label = redact_text(self, action->exec.label, REDACT_SCRIPT)))
			masked->action.exec.label = masked->label;
		if (mask_words(self, &action->exec.argv, &masked->argv))
			masked->action.exec.argv = masked->argv;
		else if (!masked->label)
			return action;
		return &masked->action;
	}
	if (action->type != ACTION_HTTP ||
	    !(masked->target = redact_text(self, action->net.path, REDACT_TEXT)))
		return action;
	masked->action.net.path = masked->target;
	return &masked->action;
}

void masked_action_free(struct masked_action *masked)
{
	strlist_free(&masked->argv);
	free(masked->label);
	free(masked->target);
}

void redact_command_line(struct redactor *self, struct buffer *out, const struct action *action)
{
	scoped_masked_action masked = { 0 };

	command_line_add(out, self ? redact_action(self, action, &masked) : action);
}

bool redact_find_any(struct redactor *self, const char *text, size_t length, struct secret *found)
{
	scoped_spans spans = { 0 };

	if (secrets_scan(self->scanner, text, length, found))
		return true;
	redact_find(self, &spans, text, length, REDACT_FILE);
	if (spans.count)
		*found = *spans.finds;
	return spans.count;
}

bool redact_is_token(struct redactor *self, const char *text)
{
	return secrets_scan(self->scanner, text, strlen(text), &(struct secret){ 0 });
}

bool redact_has_private_key(struct redactor *self, const char *text, size_t length)
{
	const char *end = text + length;
	struct secret found;

	for (; (text = memmem(text, (size_t)(end - text), KEY_START, strlen(KEY_START))); text++)
		if (secrets_scan(self->scanner, text, MIN((size_t)(end - text), KEY_LINE_MAX),
				 &found) &&
		    found.offset == 0)
			return true;
	return false;
}

static const enum redact_form forms[] = {
	[MASK_AS_TEXT] = REDACT_TEXT,
	[MASK_AS_PATH] = REDACT_PATH,
	[MASK_AS_SCRIPT] = REDACT_SCRIPT,
	[MASK_AS_ARGV] = REDACT_TEXT,
};

/* The position of a value in a JSON record. */
struct json_position {
	const json_t *record; /* NULL inside a nested object. */
	const char *key;
	int depth;
	bool is_foreign; /* The jail or a server chose the keys, so none has a special meaning. */
};

/* A field in the table of events has a tag. Any other value is classified by its key. */
static enum masking masking_of(const struct json_position *field)
{
	static const char *const paths[] = { "path", "paths",	  "to",	    "from",	"home",
					     "what", "workspace", "origin", "profiles", NULL };
	static const char *const digests[] = { "prev", "sha256", "hash", "digest", NULL };
	const struct schema_field *known =
		field->record ? event_field_of(field->record, field->key) : NULL;

	if (known)
		return known->type == SCHEMA_ENUM ? MASK_NEVER : (enum masking)known->tag;
	if (field->is_foreign)
		return MASK_AS_TEXT;
	if (text_index(digests, field->key) >= 0 || text_ends(field->key, "_b64"))
		return MASK_NEVER;
	return text_index(paths, field->key) >= 0 ? MASK_AS_PATH : MASK_AS_TEXT;
}

/* Masks a profile's variable as NAME=VALUE, because its name can show that it is secret. */
static char *mask_variable(struct redactor *self, const char *name, const char *value)
{
	scoped_strlist word = { 0 };
	size_t size = strlen(name) + 1;

	strlist_adopt(&word, xasprintf("%s=%s", name, value));
	if (!redact_argv(self, &word))
		return NULL;
	return xstrdup(strncmp(word.items[0], name, size - 1) ? REDACTED : word.items[0] + size);
}

static char *mask_string(struct redactor *self, const struct json_position *field, const char *text)
{
	enum masking masking;
	char *variable = NULL;

	if ((field->depth < 2 && !may_have_secret(self, text, strlen(text))) ||
	    (masking = masking_of(field)) == MASK_NEVER)
		return NULL;
	if (field->depth > 1 && masking == MASK_AS_TEXT && text_is_variable(field->key, ""))
		variable = mask_variable(self, field->key, text);
	return variable ?: redact_text(self, text, forms[masking]);
}

static bool mask_list(struct redactor *self, struct json_position field, struct strlist *texts)
{
	bool has_changed = false;

	if (text_equal(field.key, "argv"))
		return redact_argv(self, texts);
	field.depth = 0;
	for (size_t i = 0; i < texts->count; i++) {
		char *masked = mask_string(self, &field, texts->items[i]);

		if (!masked)
			continue;
		free(texts->items[i]);
		texts->items[i] = masked;
		has_changed = true;
	}
	return has_changed;
}

static json_t *mask_value(struct redactor *, struct json_position, const json_t *);

/*
 * Returns an object with the masked field, or NULL if it has no secret. Texts are masked as their
 * original bytes, which are in a second field if they are not UTF-8.
 */
static json_t *mask_field(struct redactor *self, struct json_position field, const json_t *object,
			  const json_t *value)
{
	scoped_json *masked = NULL;
	scoped_strlist texts = { 0 };
	json_t *fields = NULL;

	if (json_is_string(value)) {
		scoped_free char *text = field.is_foreign ? xstrdup(json_string_value(value))
							  : field_bytes(object, field.key);
		scoped_free char *changed = mask_string(self, &field, text);

		if (changed)
			field_set_text(fields = json_object(), field.key, changed);
		return fields;
	}
	if (json_is_array(value) && !field.is_foreign)
		field_list(object, field.key, &texts);
	for (size_t i = 0; field.is_foreign && json_is_string(json_array_get(value, i)); i++)
		strlist_add(&texts, json_string_value(json_array_get(value, i)));
	if (!texts.count || texts.count != json_array_size(value))
		return (masked = mask_value(self, field, value))
			       ? json_pack("{sO}", field.key, masked)
			       : NULL;
	if (mask_list(self, field, &texts))
		field_set_list(fields = json_object(), field.key, &texts);
	return fields;
}

static json_t *mask_object(struct redactor *self, struct json_position field, const json_t *object)
{
	static const char *const foreign[] = { "arguments", "definition", "pinned", NULL };
	json_t *copy = NULL, *item;

	field.is_foreign |= field.record && field.depth && text_index(foreign, field.key) >= 0;
	field.record = field.record == object ? object : NULL;
	field.depth++;
	json_object_foreach((json_t *)object, field.key, item) {
		scoped_json *fields = mask_field(self, field, object, item);
		scoped_free char *original = NULL;

		if (!fields)
			continue;
		copy = copy ?: json_copy((json_t *)object);
		if (field.is_foreign) {
			json_object_set(copy, field.key, json_object_get(fields, field.key));
			continue;
		}
		original = xasprintf("%s_b64", field.key);
		json_object_del(copy, original);
		json_object_update(copy, fields);
	}
	return copy;
}

/* Returns a masked copy, or NULL if the value has no secret. */
static json_t *mask_value(struct redactor *self, struct json_position field, const json_t *value)
{
	scoped_free char *text = NULL;
	json_t *copy = NULL;

	if (json_is_string(value) && (text = mask_string(self, &field, json_string_value(value))))
		return json_string(text) ?: json_string(REDACTED);
	/* The templates of decoy files are meant to look like secrets. */
	if (json_is_object(value))
		return !field.is_foreign && text_ends(field.key, "decoy_files")
			       ? NULL
			       : mask_object(self, field, value);
	field.depth = 0; /* The items of an array are not variables. */
	for (size_t i = 0; i < json_array_size(value); i++) {
		json_t *masked = mask_value(self, field, json_array_get(value, i));

		if (masked) {
			copy = copy ?: json_copy((json_t *)value);
			json_array_set_new(copy, i, masked);
		}
	}
	return copy;
}

json_t *redact_record(struct redactor *self, const json_t *record)
{
	return mask_object(self, (struct json_position){ .record = record }, record);
}

struct journal_event *redact_event(struct redactor *self, const struct journal_event *event)
{
	scoped_json *record = journal_event_to_json(event), *masked = redact_record(self, record);

	return masked ? journal_event_from_json(journal_event_name(event), masked) : NULL;
}
