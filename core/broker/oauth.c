#include "core/broker/oauth.h"

#include <ctype.h>

#include "core/broker/login_file.h"
#include "core/policy/glob.h"
#include "core/util/clock.h"
#include "core/util/encoding.h"

#define HTTP_OK 200
#define HOSTS_MAX 16 /* The limit on the hosts that servers can add to a grant. */
#define FRESH_S 600  /* Clients refresh up to five minutes early. */
#define UNKNOWN_LIFETIME_S 3600
#define LIFETIME_MAX_S INT32_MAX

/* Servers quote other fields in their errors, so only these get a real value. */
static const char *const sent_tokens[] = { "refresh_token", "subject_token", "token",
					   "client_secret", NULL };
static const char *const received_tokens[] = { "access_token", "refresh_token", "id_token", NULL };

static json_t *form_parse(const char *text)
{
	json_t *fields = json_object();
	scoped_strlist pairs = { 0 };

	strlist_split(&pairs, text, "&");
	for (size_t i = 0; i < pairs.count; i++) {
		size_t length;
		scoped_buffer name = { 0 }, value = { 0 };
		const char *pair;

		text_replace(&pairs.items[i], "+", " ");
		pair = pairs.items[i];
		length = strcspn(pair, "=");
		decode_percent(&name, pair, length);
		pair += length + (pair[length] == '=');
		decode_percent(&value, pair, strlen(pair));
		json_object_set_new(fields, buffer_text(&name), json_string(buffer_text(&value)));
	}
	return fields;
}

static void add_escaped(struct buffer *out, const char *text)
{
	for (; *text; text++)
		if (isalnum((unsigned char)*text) || strchr("-._~", *text))
			buffer_add_byte(out, *text);
		else
			buffer_printf(out, "%%%02X", (unsigned char)*text);
}

static void set_body(struct buffer *body, json_t *fields, bool is_form)
{
	const char *key;
	json_t *value;

	buffer_truncate(body, 0);
	if (!is_form) {
		json_add_line(body, fields);
		return;
	}
	json_object_foreach(fields, key, value) {
		buffer_add_text(body, body->length ? "&" : "");
		add_escaped(body, key);
		buffer_add_byte(body, '=');
		add_escaped(body, json_string_value(value));
	}
}

/* Returns the token that a field stands for, if this server may have it. */
static struct token *find_token(const struct oauth_call *call, const struct vault *vault,
				const char *text, struct grant **grant)
{
	scoped_strlist hosts = { 0 };
	struct grant *owner;
	struct token *token = vault_find(vault, text, &owner);

	if (!token || !login_hosts(call->sources, owner, &hosts) ||
	    !hosts_match(&hosts, call->server->host, call->server->port))
		return NULL;
	*grant = owner;
	return token;
}

/* Returns a copy of the fields with real tokens. Sets *grant to that of the first token, or NULL.
 */
static json_t *with_tokens(const struct oauth_call *call, const struct vault *vault, json_t *fields,
			   struct grant **grant)
{
	json_t *real = json_copy(fields);

	*grant = NULL;
	for (const char *const *name = sent_tokens; *name; name++) {
		struct grant *owner;
		const struct token *token =
			find_token(call, vault, field_text(fields, *name), &owner);

		if (token) {
			field_set_text(real, *name, token->value);
			*grant = *grant ?: owner;
		}
	}
	return real;
}

static bool is_refresh(const json_t *fields)
{
	return field_is(fields, "grant_type", "refresh_token");
}

/* Returns the first source that this request signs in to, or NULL. */
static const struct login_source *find_source(const struct oauth_call *call, const json_t *fields)
{
	for (size_t i = 0; i < call->sources->count; i++) {
		const struct login_source *source = &call->sources->items[i];
		bool matches = login_source_has_endpoint(source, call->server->host,
							 call->server->port, call->target);

		for (size_t j = 0; j < source->when.keys.count; j++)
			matches &= glob_matches(source->when.values.items[j],
						field_text(fields, source->when.keys.items[j]));
		if (matches)
			return source;
	}
	return NULL;
}

static struct digest request_digest(json_t *fields)
{
	scoped_json *rest = json_copy(fields);
	scoped_free char *text = NULL;

	json_object_del(rest, "refresh_token");
	text = json_dumps(rest, JSON_SORT_KEYS);
	return hash_bytes(text, strlen(text));
}

static bool answer_from_vault(const struct oauth_call *call, const struct grant *grant,
			      json_t *fields, struct buffer *body)
{
	int64_t given = field_number(grant->response, "expires_in"),
		lifetime = given > 0 ? MIN(given, LIFETIME_MAX_S) : UNKNOWN_LIFETIME_S,
		age = (clock_now() - grant->refreshed) / NS_PER_SECOND;
	scoped_json *response = json_copy(grant->response);

	if (!response || grant->refreshed <= call->seen || age < 0 ||
	    lifetime - age <= MIN(lifetime / 2, FRESH_S) ||
	    !text_equal(grant->request, request_digest(fields).hex))
		return false;
	if (given > 0)
		field_set_number(response, "expires_in", lifetime - age);
	set_body(body, response, false);
	return true;
}

static void replace_with_placeholders(char **text, const struct grant *grant)
{
	for (size_t i = 0; grant && i < grant->tokens.count; i++)
		if (strlen(grant->tokens.items[i].value) >= VALUE_LENGTH_MIN)
			text_replace(text, grant->tokens.items[i].value,
				     token_placeholder(&grant->tokens.items[i]));
}

static bool is_token(const struct login_source *source, const char *name, const json_t *value)
{
	return json_string_length(value) && (text_index(received_tokens, name) >= 0 ||
					     (source && strlist_has(&source->fields.values, name)));
}

static void grant_free(struct grant *grant)
{
	schema_free(grant_schema(), grant);
}

static bool is_interactive(const json_t *fields)
{
	return field_is(fields, "grant_type", "authorization_code") ||
	       field_is(fields, "grant_type", "urn:ietf:params:oauth:grant-type:device_code");
}

/*
 * Fills in the login and hosts for the tokens that a request may bring. `used` is the grant of the
 * request's own token, or NULL. Returns false if the tokens belong to no login.
 */
static bool plan_grant(const struct oauth_call *call, const json_t *fields,
		       const struct grant *used, struct grant *plan)
{
	const struct login_source *source = find_source(call, fields),
				  *any = login_of_any_server(call->sources);
	struct endpoint server = *call->server;
	scoped_free char *issuer = NULL;
	struct error ignored;

	if (source || used) {
		plan->login = xstrdup(source ? source->name : used->login);
		if (!source)
			strlist_extend(&plan->hosts, &used->hosts);
		return used || !is_refresh(fields);
	}
	if (!any || !is_interactive(fields))
		return false;
	/*
	 * An MCP client may name its server, whose traffic the gateway must be able to read. If
	 * none is named, only the assistant can be expected to save one in a login file.
	 */
	plan->is_unbound = !*field_text(fields, "resource");
	login_add_host_of(&plan->hosts, field_text(fields, "resource"), &call->cleartext);
	if (plan->hosts.count)
		endpoint_parse(&server, *plan->hosts.items, false, &ignored);
	if (plan->is_unbound ? !call->by_assistant : !plan->hosts.count)
		return false;
	/* The other ports of a server such as localhost belong to other programs. */
	issuer = call->is_cleartext ? endpoint_text(call->server) : xstrdup(call->server->host);
	strlist_add_once(&plan->hosts, issuer);
	plan->login = xasprintf("%s/%s", any->name, server.host);
	return true;
}

/* A refresh renews its grant, and any other response starts one. Returns NULL without a token. */
static struct grant *capture(const struct oauth_call *call, struct vault *vault, json_t *fields,
			     const struct grant *plan, json_t *response)
{
	const struct login_source *source = find_source(call, fields);
	struct grant *grant = NULL;
	const char *key;
	json_t *value;

	json_object_foreach(response, key, value) {
		if (!is_token(source, key, value))
			continue;
		if (!grant && is_refresh(fields))
			find_token(call, vault, field_text(fields, "refresh_token"), &grant);
		if (!grant) {
			grant = vault_add(vault, plan->login);
			strlist_extend(&grant->hosts, &plan->hosts);
			grant->is_unbound = plan->is_unbound;
		}
		json_string_set(value,
				token_placeholder(grant_set(grant, key, json_string_value(value))));
	}
	return grant;
}

/* `used` is the request's grant as it was when the request was made, or NULL. */
static int take_response(const struct oauth_call *call, json_t *fields, const struct grant *used,
			 const struct grant *plan, int status, struct buffer *body,
			 struct error *err)
{
	scoped_json *response = json_loadb(buffer_text(body), body->length, 0, NULL);
	scoped_vault vault = { .lock = -1 };
	scoped_free char *text = NULL;
	struct grant *grant = NULL;

	if (status / 100 == 2 && body->length && !json_is_object(response))
		return error_set(
			err, "its response is not a JSON object, so its tokens cannot be replaced");
	if (vault_open(&vault, call->dir, err) < 0)
		return -1;
	if (status / 100 == 2)
		grant = capture(call, &vault, fields, plan, response);
	if (json_is_object(response))
		set_body(body, response, false);
	text = buffer_take(body);
	replace_with_placeholders(&text, used);
	for (size_t i = 0; i < vault.count; i++)
		replace_with_placeholders(&text, &vault.grants[i]);
	buffer_add_text(body, text);
	if (grant && is_refresh(fields)) {
		json_decref(grant->response);
		grant->response = json_loads(text, 0, NULL);
		grant->refreshed = clock_now();
		schema_set_text(&grant->request, request_digest(fields).hex);
	}
	return grant && vault_save(&vault, err) < 0 ? -1 : status;
}

int oauth_call(const struct oauth_call *call, struct buffer *body, struct error *err)
{
	scoped_json *fields = call->is_form ? form_parse(buffer_text(body))
					    : json_loadb(buffer_text(body), body->length, 0, NULL),
		    *real = NULL;
	scoped_vault vault = { .lock = -1 };
	scoped_fd int lock = -1;
	scoped(grant_free) struct grant plan = { 0 };
	struct grant *grant;
	int status;

	if (vault_open(&vault, call->dir, err) < 0)
		return -1;
	real = with_tokens(call, &vault, fields, &grant);
	if (grant) {
		/* Another session may refresh the login while this one waits for its turn. */
		close_fd(&vault.lock);
		lock = vault_lock_refresh(call->dir, grant->login, err);
		vault_close(&vault);
		if (lock < 0 || vault_open(&vault, call->dir, err) < 0)
			return -1;
		json_decref(real);
		real = with_tokens(call, &vault, fields, &grant);
	}
	/* The request belongs to another program, and has only secrets that the jail has anyway. */
	if (!plan_grant(call, fields, grant, &plan)) {
		vault_close(&vault);
		return call->post(call->context, body, err);
	}
	if (grant && is_refresh(fields) && answer_from_vault(call, grant, fields, body))
		return HTTP_OK;
	/* A token that can be used once is not spent unless the next one can be stored. */
	if (vault_save(&vault, err) < 0)
		return -1;
	close_fd(&vault.lock);
	if (json_is_object(real))
		set_body(body, real, call->is_form);
	status = call->post(call->context, body, err);
	return status < 0 ? -1 : take_response(call, fields, grant, &plan, status, body, err);
}

int oauth_discover(const struct oauth_call *call, struct buffer *body, struct error *err)
{
	int status = call->post(call->context, body, err);
	scoped_json *answer = json_loadb(buffer_text(body), body->length, 0, NULL);
	const json_t *servers = json_object_get(answer, "authorization_servers");
	scoped_vault vault = { .lock = -1 };
	scoped_strlist named = { 0 };

	login_add_host_of(&named, json_string_value(json_array_get(servers, 0)), &call->cleartext);
	login_add_host_of(&named, field_text(answer, "token_endpoint"), &call->cleartext);
	if (status != HTTP_OK || !named.count)
		return status;
	if (vault_open(&vault, call->dir, err) < 0)
		return -1;
	array_foreach(struct grant, grant, vault.grants, vault.count) {
		scoped_strlist hosts = { 0 };

		if (!login_is_discovered(call->sources, grant->login) ||
		    !login_hosts(call->sources, grant, &hosts) ||
		    !hosts_match(&hosts, call->server->host, call->server->port))
			continue;
		for (size_t i = 0; i < named.count && grant->hosts.count < HOSTS_MAX; i++)
			strlist_add_once(&grant->hosts, named.items[i]);
	}
	return vault_save(&vault, err) < 0 ? -1 : status;
}
