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
	const struct shell_span all = { 0, strlen(text) };
	scoped_spans spans = { 0 };
	struct buffer masked = { 0 };

	redact_find(self, &spans, text, all.end, form);
	if (spans.count)
		add_masked(self, &masked, text, all, &spans, &(size_t){ 0 });
	return masked.data;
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
		return (enum masking)known->tag;
	if (text_index(digests, field->key) >= 0 || text_ends(field->key, "_b64"))
		return MASK_NEVER;
	return text_index(paths, field->key) >= 0 ? MASK_AS_PATH : MASK_AS_TEXT;
}

/* Masks a profile's variable as NAME=VALUE, because its name can show that it is secret. */
static json_t *mask_variable(struct redactor *self, const char *name, const char *value)
{
	scoped_strlist word = { 0 };
	size_t size = strlen(name) + 1;

	strlist_adopt(&word, xasprintf("%s=%s", name, value));
	if (!redact_argv(self, &word))
		return NULL;
	return json_string(strncmp(word.items[0], name, size - 1) ? REDACTED
								  : word.items[0] + size);
}

static json_t *mask_string(struct redactor *self, const struct json_position *field,
			   const char *text)
{
	enum masking masking;
	scoped_free char *masked = NULL;
	json_t *variable;

	if ((field->depth < 2 && !may_have_secret(self, text, strlen(text))) ||
	    (masking = masking_of(field)) == MASK_NEVER)
		return NULL;
	if (field->depth > 1 && masking == MASK_AS_TEXT && text_is_variable(field->key, "") &&
	    (variable = mask_variable(self, field->key, text)))
		return variable;
	masked = redact_text(self, text, forms[masking]);
	return masked ? json_string(masked) ?: json_string(REDACTED) : NULL;
}

static json_t *mask_argv(struct redactor *self, const json_t *array)
{
	size_t count = json_array_size(array);
	scoped_free char **words = xcalloc(count + 1, sizeof(*words));
	scoped_strlist masked = { 0 };
	json_t *copy;

	for (size_t i = 0; i < count; i++)
		words[i] = (char *)(json_string_value(json_array_get(array, i)) ?: "");
	if (!mask_words(self, &(struct strlist){ words, count }, &masked))
		return NULL;
	copy = json_array();
	for (size_t i = 0; i < count; i++)
		json_array_append_new(copy, json_string(masked.items[i]) ?: json_string(REDACTED));
	return copy;
}

static json_t *mask_value(struct redactor *, struct json_position, const json_t *);

static json_t *mask_object(struct redactor *self, struct json_position field, const json_t *object)
{
	json_t *copy = NULL, *item;

	field.record = field.record == object ? object : NULL;
	field.depth++;
	json_object_foreach((json_t *)object, field.key, item) {
		scoped_free char *original = NULL;
		json_t *masked = mask_value(self, field, item);

		if (!masked)
			continue;
		copy = copy ?: json_copy((json_t *)object);
		json_object_set_new(copy, field.key, masked);
		original = xasprintf("%s_b64", field.key);
		json_object_del(copy, original);
	}
	return copy;
}

/* Returns a masked copy, or NULL if the value has no secret. */
static json_t *mask_value(struct redactor *self, struct json_position field, const json_t *value)
{
	json_t *copy = NULL;

	if (json_is_string(value))
		return mask_string(self, &field, json_string_value(value));
	/* The templates of decoy files are meant to look like secrets. */
	if (json_is_object(value))
		return text_ends(field.key, "decoy_files") ? NULL : mask_object(self, field, value);
	if (!json_is_array(value))
		return NULL;
	if (text_equal(field.key, "argv"))
		return mask_argv(self, value);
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

static char *mask_field_text(struct redactor *self, const struct schema_field *field,
			     const char *text)
{
	return text && *text && may_have_secret(self, text, strlen(text))
		       ? redact_text(self, text, forms[field->tag])
		       : NULL;
}

static bool mask_struct(struct redactor *, const struct schema *, void *value);

/* Masks a member of a struct that owns it. Returns whether it changed. */
static bool mask_member(struct redactor *self, const struct schema_field *field, void *member)
{
	struct strlist *texts = member;
	struct struct_list *list = member;
	json_t **json = member, *masked_json;
	scoped_free char *masked = NULL;
	bool changed = false;

	switch (field->type) {
	case SCHEMA_TEXT:
		masked = mask_field_text(self, field, *(const char **)member);
		if (masked)
			schema_set_text(member, masked);
		return masked;
	case SCHEMA_TEXTS:
		if (field->tag == MASK_AS_ARGV)
			return redact_argv(self, texts);
		for (size_t i = 0; i < texts->count; i++) {
			char *item = mask_field_text(self, field, texts->items[i]);

			if (!item)
				continue;
			free(texts->items[i]);
			texts->items[i] = item;
			changed = true;
		}
		return changed;
	case SCHEMA_STRUCT:
	case SCHEMA_INLINE:
		return mask_struct(self, field->nested(), member);
	case SCHEMA_STRUCTS:
		for (size_t i = 0; i < list->count; i++)
			changed |= mask_struct(self, field->nested(),
					       list->items + i * field->nested()->size);
		return changed;
	case SCHEMA_JSON:
		masked_json = mask_value(
			self, (struct json_position){ .key = field->name, .depth = 1 }, *json);
		if (masked_json) {
			json_decref(*json);
			*json = masked_json;
		}
		return masked_json;
	case SCHEMA_FLAG:
	case SCHEMA_INT:
	case SCHEMA_NUMBER:
	case SCHEMA_REAL:
	case SCHEMA_NUMBERS:
	case SCHEMA_NULLABLE:
	case SCHEMA_ENUM:
		break;
	}
	return false;
}

static bool mask_struct(struct redactor *self, const struct schema *schema, void *value)
{
	bool changed = false;

	array_foreach(const struct schema_field, field, schema->fields, schema->count)
		if (!field->internal && field->tag != MASK_NEVER)
			changed |= mask_member(self, field, (char *)value + field->offset);
	return changed;
}

struct journal_event *redact_event(struct redactor *self, const struct journal_event *event)
{
	struct journal_event *copy = journal_event_copy(event);
	struct event_part parts[EVENT_PARTS_MAX];
	size_t count = journal_event_parts(copy, parts);
	bool changed = false;

	for (size_t i = 0; i < count; i++)
		changed |= mask_struct(self, parts[i].schema, parts[i].value);
	if (!changed) {
		journal_event_free(copy);
		return NULL;
	}
	/* The object that the event was read from still has the secret. */
	json_decref(copy->json);
	copy->json = NULL;
	return copy;
}
