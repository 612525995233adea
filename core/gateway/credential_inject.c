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
static void inject_basic(char **value, const struct credential *credential,
			 struct scrubber *scrubber)
{
	scoped_buffer text = { 0 };
	scoped_free char *login = NULL;

	if (strncasecmp(*value, BASIC, strlen(BASIC)) != 0 || scrubber->real.count >= SCRUBBED_MAX)
		return;
	decode_base64(&text, *value + strlen(BASIC), strlen(*value) - strlen(BASIC));
	login = buffer_take(&text);
	if (!text_replace(&login, credential->placeholder, credential->value))
		return;
	buffer_add_text(&text, BASIC);
	encode_base64(&text, login, strlen(login));
	add_pair(scrubber, text.data + strlen(BASIC), *value + strlen(BASIC));
	free(*value);
	*value = buffer_take(&text);
}

static void inject(struct http_message *request, const struct credential *credential,
		   struct scrubber *scrubber)
{
	add_pair(scrubber, credential->value, credential->placeholder);
	add_pair(scrubber, credential->previous, credential->placeholder);
	for (size_t i = 0; i < request->values.count; i++)
		if (!text_replace(&request->values.items[i], credential->placeholder,
				  credential->value))
			inject_basic(&request->values.items[i], credential, scrubber);
	/* A compressed response could not be scrubbed. */
	if (!text_equal(http_header(request, "Accept-Encoding"), "identity"))
		http_set_header(request, "Accept-Encoding", "identity");
}

void credential_inject_keys(struct http_message *request, const struct keyring *keyring,
			    uint32_t which, struct scrubber *scrubber)
{
	for (size_t i = 0; i < keyring->credentials.count; i++)
		if (which >> i & 1)
			inject(request, &keyring->credentials.items[i], scrubber);
	array_foreach(const struct login_token, token, keyring->tokens.items, keyring->tokens.count)
		if (token->credential >= 0 && which >> token->credential & 1)
			inject(request,
			       &(struct credential){
				       .placeholder = token->placeholder,
				       .value = keyring->credentials.items[token->credential]
							.value },
			       scrubber);
}

void credential_inject_tokens(struct http_message *request, const struct keyring *keyring,
			      const struct endpoint *server, struct scrubber *scrubber)
{
	array_foreach(const struct login_token, token, keyring->tokens.items, keyring->tokens.count)
		if (strlen(token->value) >= VALUE_LENGTH_MIN && !strpbrk(token->value, "\r\n") &&
		    hosts_match(&token->hosts, server->host, server->port))
			inject(request,
			       &(struct credential){ .placeholder = token->placeholder,
						     .value = token->value },
			       scrubber);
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

void scrubber_free(struct scrubber *scrubber)
{
	strlist_free(&scrubber->real);
	strlist_free(&scrubber->shown);
}
