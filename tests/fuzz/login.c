/*
 * A byte of options, and then parts: a login file that the jail wrote, a request to the token
 * endpoint, and the server's response. No real token may come back, and a file that has been
 * redacted has no secret left.
 */
#include "core/broker/login_file.h"
#include "core/broker/oauth.h"
#include "core/setup/persistent_files.h"
#include "tests/fuzz/support.h"

#define REAL "real-refresh-token-0123456789"
#define PLACEHOLDER "placeholder-0123456789"
#define KEPT "{\"claudeAiOauth\": {\"refreshToken\": \"" PLACEHOLDER "\"}}"

static struct gateway_keys keys;
static const struct keyring keyring;
static int dir;

struct server {
	struct bytes response;
	int status, calls;
};

void fuzz_set_up(void)
{
	scoped_policy policy = { 0 };

	load_policy(&policy, "claude", "claude");
	keys = policy_gateway_keys(&policy);
	require(keys.logins.count);
	dir = home_directory("vault");
}

/* A ! in the first response stands for the token sent, as an error might quote it. */
static int post(void *context, struct buffer *body, struct error *err UNUSED)
{
	struct server *server = context;
	struct bytes rest = server->response, start = take_until(&rest, "!");
	bool has_token = strstr(buffer_text(body), REAL);

	buffer_truncate(body, 0);
	buffer_add(body, start.data, start.length);
	buffer_add_text(body, has_token && !server->calls++ ? REAL : "");
	buffer_add(body, rest.data, rest.length);
	return server->status;
}

static void reset_vault(void)
{
	scoped_vault vault = { .lock = -1 };

	unlinkat(dir, VAULT_FILE, 0);
	require(vault_open(&vault, dir, &ignored) == 0);
	strlist_add(&grant_set(vault_add(&vault, "claude"), "refresh_token", REAL)->placeholders,
		    PLACEHOLDER);
	require(vault_save(&vault, &ignored) == 0);
}

static void keep_file(struct bytes text, const char *name)
{
	scoped_buffer stored = { 0 }, ours = { 0 }, merged = { 0 };
	struct login_file file = { "~/.claude/.credentials.json", &keys.logins, &keyring,
				   .before = KEPT };
	scoped_vault vault = { .lock = -1 };
	struct login_file_outcome outcome;
	size_t count;

	buffer_add_text(&stored, KEPT);
	buffer_add(&ours, text.data, text.length);
	persistent_merge(&merged, name, &(struct buffer){ 0 }, &ours, &stored);
	require(vault_open(&vault, dir, &ignored) == 0);
	if (login_file_redact(&file, &vault, &merged, &outcome, &ignored) < 0)
		return;
	count = vault.count;
	require(login_file_redact(&file, &vault, &merged, &outcome, &ignored) == 0);
	require(vault.count <= count);
}

void fuzz_one(struct bytes input)
{
	const unsigned int options = take_byte(&input);
	const struct bytes file = take_part(&input), request = take_part(&input);
	struct server server = { input, options & 1 ? 400 : 200, 0 };
	const struct oauth_call call = { dir,
					 &keys.logins,
					 &(struct endpoint){ "platform.claude.com", 443 },
					 "/v1/oauth/token",
					 options & 2,
					 options & 8,
					 0,
					 post,
					 &server,
					 .cleartext = { 0 } };

	reset_vault();
	keep_file(file, options & 4 ? "a.jsonl" : "a.json");
	for (int round = 0; round < 2; round++) {
		scoped_buffer body = { 0 };

		buffer_add(&body, request.data, request.length);
		require(oauth_call(&call, &body, &ignored) < 0 ||
			!strstr(buffer_text(&body), REAL) ||
			memmem(request.data, request.length, "real-", 5) ||
			memmem(input.data, input.length, "real-", 5));
	}
}
