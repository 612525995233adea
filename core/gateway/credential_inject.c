#include "core/gateway/credential_inject.h"

#include <strings.h>

#include "core/secrets/known_values.h"
#include "core/util/encoding.h"

#define BASIC "Basic "
#define SCRUBBED_MAX 256

static void add_pair(struct scrubber *scrubber, const char *real, const char *placeholder)
{
	char *shown;

	if (!real || strlist_has(&scrubber->real, real))
		return;
	shown = xstrdup(real);
	memset(shown, '*', strlen(real));
	memcpy(shown, placeholder, MIN(strlen(placeholder), strlen(real)));
	strlist_add(&scrubber->real, real);
	strlist_adopt(&scrubber->shown, shown);
}

/* git and others send a token as the password of Basic authentication, in base64. */
static char *decode_basic(const char *value)
{
	struct buffer login = { 0 };

	if (strncasecmp(value, BASIC, strlen(BASIC)) == 0)
		decode_base64(&login, value + strlen(BASIC), strlen(value) - strlen(BASIC));
	return buffer_take(&login);
}

static void inject_basic(char **value, const char *placeholder, const char *real,
			 struct scrubber *scrubber)
{
	scoped_buffer text = { 0 };
	scoped_free char *login = decode_basic(*value);

	if (scrubber->real.count >= SCRUBBED_MAX || !text_replace(&login, placeholder, real))
		return;
	buffer_add_text(&text, BASIC);
	encode_base64(&text, login, strlen(login));
	add_pair(scrubber, text.data + strlen(BASIC), *value + strlen(BASIC));
	free(*value);
	*value = buffer_take(&text);
}

void credential_inject(struct http_message *request, const struct keyring *keyring,
		       const struct credential_list *list, const struct endpoint *server,
		       struct scrubber *scrubber)
{
	array_foreach(const struct credential, item, list->items, list->count) {
		const struct credential *real = keyring_find(keyring, item->name) ?: item;

		if (!hosts_match(&item->hosts, server->host, server->port) ||
		    (strlen(real->value) < VALUE_LENGTH_MIN && !real->scopes.count) ||
		    strpbrk(real->value, "\r\n"))
			continue;
		if (!credential_is_weak(real))
			add_pair(scrubber, real->value, item->placeholder);
		add_pair(scrubber, real->previous, item->placeholder);
		/* A login's file cannot give a registry's token a second placeholder. */
		if ((real->scopes.count && real != item) ||
		    !credential_covers(item, server, request->line.data))
			continue;
		for (size_t i = 0; i < request->values.count; i++) {
			char **value = &request->values.items[i];

			/* Servers echo headers such as X-Request-Id, and no scrubber has this
			 * value. */
			if (credential_is_weak(real) &&
			    strcasecmp(request->names.items[i], "Authorization") != 0)
				continue;
			if (!text_replace(value, item->placeholder, real->value))
				inject_basic(value, item->placeholder, real->value, scrubber);
		}
	}
}

/* Anywhere else in a target, the server might store the value, or show it to the jail. */
void credential_inject_target(char **target, const struct credential_list *list,
			      const struct endpoint *server)
{
	array_foreach(const struct credential, item, list->items, list->count) {
		const char *at;
		char *injected;

		if (!item->url_lead || !text_starts(*target, item->url_lead) ||
		    !hosts_match(&item->hosts, server->host, server->port) ||
		    strchr(item->value, ' '))
			continue;
		at = *target + strlen(item->url_lead);
		if (!text_starts(at, item->placeholder))
			continue;
		injected = xasprintf("%s%s%s", item->url_lead, item->value,
				     at + strlen(item->placeholder));
		free(*target);
		*target = injected;
	}
}

static bool carries(const struct http_message *request, const char *placeholder)
{
	for (size_t i = 0; i < request->values.count; i++) {
		scoped_free char *login = decode_basic(request->values.items[i]);

		if (strstr(request->values.items[i], placeholder) || strstr(login, placeholder))
			return true;
	}
	return false;
}

/*
 * One token's real value could complete another's placeholder, so it does not matter which
 * placeholder the request has, once any credential of this server is inserted.
 */
bool credential_is_spent(const struct http_message *request, const struct credential_list *list,
			 const struct endpoint *server)
{
	const char *target = request->line.data;
	bool has_any = false, is_more = false;

	array_foreach(const struct credential, item, list->items, list->count) {
		if (!credential_covers(item, server, target))
			continue;
		has_any |= carries(request, item->placeholder);
		is_more |= item->scopes.count &&
			   !credential_is_download(item, server, http_method(request), target);
	}
	return has_any && is_more;
}

size_t scrubber_clean(const struct scrubber *scrubber, char *data, size_t length)
{
	size_t waiting = 0;

	for (size_t i = 0; length && i < scrubber->real.count; i++) {
		const char *real = scrubber->real.items[i];
		size_t size = strlen(real);

		for (char *at = data; (at = memmem(at, length - (size_t)(at - data), real, size));
		     at += size)
			memcpy(at, scrubber->shown.items[i], size);
		waiting = MAX(waiting, text_unfinished(data, length, real));
	}
	return waiting;
}

void scrubber_clean_head(const struct scrubber *scrubber, struct http_message *head)
{
	scrubber_clean(scrubber, head->line.data, head->line.length);
	for (size_t i = 0; i < head->names.count; i++) {
		scrubber_clean(scrubber, head->names.items[i], strlen(head->names.items[i]));
		scrubber_clean(scrubber, head->values.items[i], strlen(head->values.items[i]));
	}
}

void scrubber_free(struct scrubber *scrubber)
{
	strlist_free(&scrubber->real);
	strlist_free(&scrubber->shown);
}
