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
static void inject_basic(char **value, const char *placeholder, const char *real,
			 struct scrubber *scrubber)
{
	scoped_buffer text = { 0 };
	scoped_free char *login = NULL;

	if (strncasecmp(*value, BASIC, strlen(BASIC)) != 0 || scrubber->real.count >= SCRUBBED_MAX)
		return;
	decode_base64(&text, *value + strlen(BASIC), strlen(*value) - strlen(BASIC));
	login = buffer_take(&text);
	if (!text_replace(&login, placeholder, real))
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
		    strlen(real->value) < VALUE_LENGTH_MIN || strpbrk(real->value, "\r\n"))
			continue;
		add_pair(scrubber, real->value, item->placeholder);
		add_pair(scrubber, real->previous, item->placeholder);
		array_foreach(char *, value, request->values.items, request->values.count)
			if (!text_replace(value, item->placeholder, real->value))
				inject_basic(value, item->placeholder, real->value, scrubber);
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
