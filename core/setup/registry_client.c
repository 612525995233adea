#include "core/setup/registry_client.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#define REGISTRIES_MAX 256

static bool part_matches(const char *pattern, const char *text, size_t length)
{
	scoped_free char *part = xstrndup(text, length);

	return fnmatch(pattern, part, FNM_CASEFOLD) == 0;
}

static bool pattern_matches(const char *pattern, const char *key, struct capture *out)
{
	const char *open = strchr(pattern, '{'), *close = open ? strchr(open, '}') : NULL;
	size_t length = strlen(key), start = 0, end = length;
	scoped_free char *before = NULL, *whole = NULL;

	/* The second test is only a shortcut, for the many variables that match nothing. */
	if ((*pattern == '$') != (*key == '$') ||
	    strncasecmp(pattern, key, strcspn(pattern, "{*?[\\")) != 0)
		return false;
	*out = (struct capture){ .is_of_variable = *key == '$' };
	if (!close)
		return fnmatch(pattern, key, FNM_CASEFOLD) == 0;
	before = xstrndup(pattern, (size_t)(open - pattern));
	whole = xasprintf("%s?*%s", before, close + 1);
	if (length >= sizeof(out->text) || fnmatch(whole, key, FNM_CASEFOLD) != 0)
		return false;
	while (start < length && !part_matches(before, key, start))
		start++;
	while (end > start && fnmatch(close + 1, key + end, FNM_CASEFOLD) != 0)
		end--;
	out->kind = text_starts(open, "{url}")	  ? CAPTURE_URL
		    : text_starts(open, "{host}") ? CAPTURE_HOST
						  : CAPTURE_ID;
	memcpy(out->text, key + start, end - start);
	return true;
}

bool client_matches(const struct registry_client *self, enum client_field field, const char *key,
		    struct capture *out)
{
	const struct strlist *patterns = &self->entry->fields[field];

	for (size_t i = 0; i < patterns->count; i++)
		if (pattern_matches(patterns->items[i], key, out))
			return true;
	return false;
}

/* What starts a reference, such as "${env.", or NULL. */
static const char *opening_of(const struct registry_client *self)
{
	const struct strlist *field = &self->entry->fields[CLIENT_EXPANDS];

	return field->count && *field->items[0] ? field->items[0] : NULL;
}

/* The name may be followed by "?", or by "-" or ":-" and a default. */
static size_t name_length(const char *name)
{
	return strcspn(name, "?:-}");
}

char *client_reference(const struct registry_client *self, const char *text)
{
	const char *opening = opening_of(self), *end = strchr(text, '}');

	if (!opening || !text_starts(text, opening) || !end || end[1])
		return NULL;
	text += strlen(opening);
	return xstrndup(text, name_length(text));
}

char *client_expand(const struct registry_client *self, const struct gateway_keys *keys,
		    const char *text)
{
	const char *opening = opening_of(self), *start, *end;
	scoped_buffer out = { 0 };

	while (opening && (start = strstr(text, opening)) &&
	       (end = strchr(start + strlen(opening), '}'))) {
		const char *inside = start + strlen(opening), *rest = inside + name_length(inside);
		scoped_free char *name = xstrndup(inside, name_length(inside));
		const char *value = getenv(name);

		if (gateway_keys_credential(keys, name) || (!value && rest == end))
			return NULL;
		buffer_add(&out, text, (size_t)(start - text));
		if (value && (*value || *rest != ':')) {
			buffer_add_text(&out, value);
		} else {
			rest += text_starts(rest, ":-") ? 2 : 1;
			buffer_add(&out, rest, (size_t)(end - rest));
		}
		text = end + 1;
	}
	buffer_add_text(&out, text);
	return buffer_take(&out);
}

void client_add_registry(struct registry_client *self, struct registry_tokens *tokens,
			 const struct capture *id, struct registry *registry)
{
	const struct strlist *suffixes = &self->entry->fields[CLIENT_SUFFIXES];

	for (size_t i = 0; i < suffixes->count; i++) {
		scoped_free char *suffix = xasprintf("/%s/", suffixes->items[i]);

		if (text_ends(registry->path, suffix))
			registry->path[strlen(registry->path) - strlen(suffix) + 1] = '\0';
	}
	registry_list_add(&tokens->named, registry);
	if (self->count < REGISTRIES_MAX)
		*array_push(self->registries, self->count) =
			(struct client_registry){ *id, *registry };
}

static int as_in_variable(char byte)
{
	return isalnum((unsigned char)byte) ? toupper((unsigned char)byte) : byte ? '_' : 0;
}

static bool is_same_id(const struct capture *a, const struct capture *b)
{
	size_t i = 0;

	if (!a->is_of_variable && !b->is_of_variable)
		return text_equal(a->text, b->text);
	while (a->text[i] && as_in_variable(a->text[i]) == as_in_variable(b->text[i]))
		i++;
	return !a->text[i] && !b->text[i];
}

static void add_defaults(const struct registry_client *self, struct registry_list *out)
{
	const struct strlist *defaults = &self->entry->fields[CLIENT_DEFAULTS];
	struct registry registry;

	for (size_t i = 0; i < defaults->count; i++)
		if (registry_parse(&registry, defaults->items[i]))
			registry_list_add(out, &registry);
}

/* npm's keys have no scheme. They mean plain HTTP only if the user has written it somewhere. */
static void find_by_url(const struct registry_tokens *tokens, const char *url,
			struct registry_list *out)
{
	scoped_free char *plain_url = xasprintf("http:%s", url);
	struct registry registry, plain;

	if (registry_parse(&plain, plain_url))
		array_foreach(const struct registry, named, tokens->named.items,
			      tokens->named.count)
			if (named->is_cleartext && named->at.port == plain.at.port &&
			    text_equal(named->at.host, plain.at.host))
				registry_list_add(out, &plain);
	if (registry_parse(&registry, url))
		registry_list_add(out, &registry);
}

void client_find_registries(const struct registry_client *self,
			    const struct registry_tokens *tokens, const struct capture *capture,
			    struct registry_list *out)
{
	scoped_registry_list defaults = { 0 };
	char host[HOST_MAX + 1];
	bool is_public = false;

	switch (capture->kind) {
	case CAPTURE_URL:
		find_by_url(tokens, capture->text, out);
		break;
	case CAPTURE_HOST:
		if (!host_normalise(host, capture->text))
			break;
		array_foreach(const struct registry, named, tokens->named.items,
			      tokens->named.count)
			if (text_equal(named->at.host, host) ||
			    (host_is_loopback(named->at.host) && host_is_loopback(host)))
				registry_list_add(out, named);
		break;
	case CAPTURE_ID:
		array_foreach(const struct client_registry, each, self->registries, self->count)
			if (is_same_id(&each->id, capture))
				registry_list_add(out, &each->registry);
		is_public = !out->count && !*capture->text;
		break;
	}
	/* The defaults are names for one registry, and Yarn sends a token to either. */
	add_defaults(self, &defaults);
	array_foreach(const struct registry, each, defaults.items, defaults.count)
		for (size_t i = 0; i < out->count; i++)
			is_public |= registry_contains(&out->items[i], each);
	if (is_public)
		add_defaults(self, out);
}
