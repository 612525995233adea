#include <openssl/evp.h>

#include "core/broker/known_hosts.h"
#include "core/broker/ssh_identify.h"
#include "core/gateway/agent_parse.h"
#include "core/policy/rule.h"
#include "tests/unit/unit.h"

#define SESSION "0123456789abcdef0123456789abcdef"
#define FINGERPRINT "SHA256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa+/"

/* A key is named by one letter, from which its private half is made. */
static EVP_PKEY *make_key(char name)
{
	const unsigned char seed[32] = { (unsigned char)name };

	return EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed, sizeof(seed));
}

static void add_point(struct buffer *out, char name)
{
	EVP_PKEY *key = make_key(name);
	unsigned char point[32];
	size_t length = sizeof(point);

	assert_true(EVP_PKEY_get_raw_public_key(key, point, &length));
	ssh_add_string(out, (struct ssh_bytes){ point, .length = length });
	EVP_PKEY_free(key);
}

static struct buffer public_key(char name)
{
	struct buffer blob = { 0 };

	ssh_add_text(&blob, "ssh-ed25519");
	add_point(&blob, name);
	return blob;
}

static void add_key(struct buffer *out, char name)
{
	scoped_buffer blob = public_key(name);

	ssh_add_string(out, ssh_bytes_of(&blob));
}

static void add_signature(struct buffer *out, char name, const void *data, size_t size)
{
	EVP_PKEY *key = make_key(name);
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	scoped_buffer blob = { 0 };
	unsigned char signature[64];
	size_t length = sizeof(signature);

	assert_true(EVP_DigestSignInit(context, NULL, NULL, NULL, key));
	assert_true(EVP_DigestSign(context, signature, &length, data, size));
	ssh_add_text(&blob, "ssh-ed25519");
	ssh_add_string(&blob, (struct ssh_bytes){ signature, .length = length });
	ssh_add_string(out, ssh_bytes_of(&blob));
	EVP_MD_CTX_free(context);
	EVP_PKEY_free(key);
}

static struct agent_parser parser;
static struct agent_request request;

static void bind_session(char host, char signer, bool is_forwarding)
{
	scoped_buffer message = { 0 };

	buffer_add_byte(&message, SSH_AGENTC_EXTENSION);
	ssh_add_text(&message, AGENT_BIND_EXTENSION);
	add_key(&message, host);
	ssh_add_text(&message, SESSION);
	add_signature(&message, signer, SESSION, strlen(SESSION));
	buffer_add_byte(&message, is_forwarding);
	assert_int_equal(agent_parse(&parser, ssh_bytes_of(&message), &request),
			 AGENT_STEP_SUCCEED);
}

/* Returns the problem. Without a `host`, it uses the method that has no host key. */
static const char *log_in(const char *session, const char *account, char host)
{
	scoped_buffer message = { 0 }, data = { 0 };

	ssh_add_text(&data, session);
	buffer_add_byte(&data, LOGIN_MESSAGE);
	ssh_add_text(&data, account);
	ssh_add_text(&data, LOGIN_SERVICE);
	ssh_add_text(&data, host ? LOGIN_METHOD_WITH_HOST_KEY : LOGIN_METHOD);
	buffer_add_byte(&data, true);
	ssh_add_text(&data, "ssh-ed25519");
	add_key(&data, 'u');
	if (host)
		add_key(&data, host);
	buffer_add_byte(&message, SSH_AGENTC_SIGN_REQUEST);
	add_key(&message, 'u');
	ssh_add_string(&message, ssh_bytes_of(&data));
	ssh_add_uint32(&message, 0);
	assert_int_equal(agent_parse(&parser, ssh_bytes_of(&message), &request), AGENT_STEP_SUBMIT);
	assert_true(agent_request_is_valid(&request));
	return request.problem;
}

TEST(a_login_has_to_be_for_the_bound_session)
{
	parser = (struct agent_parser){ 0 };
	assert_has(log_in(SESSION, "git", 'h'), "did not prove");
	bind_session('h', 'h', false);
	assert_string_equal(log_in(SESSION, "git", 'h'), "");
	assert_string_equal(log_in(SESSION, "git", 0), "");
	assert_has(log_in(SESSION, "git", 'x'), "not for the session");
	assert_has(log_in(SESSION "0", "git", 0), "not for the session");
	assert_has(log_in(SESSION, "git with your key", 'h'), "one word");
	bind_session('h', 'h', false);
	assert_has(log_in(SESSION, "git", 'h'), "forwarding");
	parser = (struct agent_parser){ 0 };
	bind_session('h', 'h', true);
	assert_has(log_in(SESSION, "git", 'h'), "forwarding");
}

static int identify_with_signer(char signer)
{
	scoped_action action = { .type = ACTION_SIGN };
	const struct strlist none = { 0 };
	struct error err;

	parser = (struct agent_parser){ 0 };
	if (signer)
		bind_session('h', signer, false);
	log_in(SESSION, "git", 'h');
	return ssh_identify(&action.sign, &request, "/nonexistent", &none, &err);
}

TEST(a_binding_has_to_be_signed_by_its_host_key)
{
	assert_int_equal(identify_with_signer('h'), 0);
	assert_int_equal(identify_with_signer('x'), -1);
	assert_int_equal(identify_with_signer(0), -1);
}

/* In the text, {h} is the host's key and {c} an authority's. The time is 100. */
static const char *names_of(const struct buffer *blob, const char *template, const char *guess)
{
	static char result[200];
	scoped_free char *text = xstrdup(template);
	scoped_strlist names = { 0 }, guesses = { 0 };
	struct ssh_key key;
	struct error err;

	for (const char *name = "hc"; *name; name++) {
		scoped_buffer listed = public_key(*name), line = { 0 };
		const char mark[] = { '{', *name, '}', '\0' };

		ssh_key_add_text(&line, ssh_bytes_of(&listed));
		text_replace(&text, mark, line.data);
	}
	strlist_split(&guesses, guess, " ");
	assert_true(ssh_key_parse(&key, ssh_bytes_of(blob)));
	if (known_hosts_find(&names, text, &(struct host_query){ &key, &guesses, 100 }, &err) < 0)
		return "revoked";
	*result = '\0';
	for (size_t i = 0, at = 0; i < names.count; i++)
		at += (size_t)snprintf(result + at, sizeof(result) - at, "%s%s", i ? " " : "",
				       names.items[i]);
	return result;
}

TEST(known_hosts_name_a_key)
{
	scoped_buffer key = public_key('h');

	assert_string_equal(
		names_of(&key, "A.org,[b.org]:2222,[::1]:23,::2 {h} note\r\nc.org {c}", ""),
		"a.org b.org:2222 [::1]:23 ::2");
	assert_string_equal(names_of(&key, "a.org,b.org {h}", "c.org:22 b.org:443"), "b.org a.org");
	assert_string_equal(names_of(&key, "*.org,!b.org {h}\n#c.net {h}", "b.org a.org c.net"),
			    "a.org");
	assert_string_equal(names_of(&key, "@cert-authority a.org {h}", "a.org"), "");
	assert_string_equal(names_of(&key, "a.org {h}\n@revoked * {h}", ""), "revoked");
}

static const char *certified_names(char signer, uint32_t role, uint32_t until, const char *text)
{
	scoped_buffer blob = { 0 }, principals = { 0 };

	ssh_add_text(&principals, "a.corp");
	ssh_add_text(&principals, "bank.org");
	ssh_add_text(&blob, "ssh-ed25519-cert-v01@openssh.com");
	ssh_add_text(&blob, "nonce");
	add_point(&blob, 'h');
	buffer_add(&blob, "a serial", sizeof(uint64_t));
	ssh_add_uint32(&blob, role);
	ssh_add_text(&blob, "id");
	ssh_add_string(&blob, ssh_bytes_of(&principals));
	for (int i = 0; i < 7; i++) /* Two times of 64 bits, and three empty strings. */
		ssh_add_uint32(&blob, i == 3 ? until : 0);
	add_key(&blob, 'c');
	add_signature(&blob, signer, blob.data, blob.length);
	return names_of(&blob, text, "b.corp");
}

TEST(an_authority_names_only_what_it_signed_and_is_trusted_for)
{
	static const char trust[] = "@cert-authority *.corp {c}";

	assert_string_equal(certified_names('c', SSH_HOST_CERTIFICATE, 101, trust), "a.corp");
	assert_string_equal(certified_names('c', SSH_HOST_CERTIFICATE, 100, trust), "");
	assert_string_equal(certified_names('x', SSH_HOST_CERTIFICATE, 101, trust), "");
	assert_string_equal(certified_names('c', 1, 101, trust), "");
	assert_string_equal(certified_names('c', SSH_HOST_CERTIFICATE, 101, "*.corp {c}"), "");
	assert_string_equal(certified_names('c', SSH_HOST_CERTIFICATE, 101, "@revoked * {c}"),
			    "revoked");
}

/* Returns -1 for a bad pattern. */
static int matches(enum verdict verdict, const char *pattern, const char *hosts)
{
	scoped_strlist names = { 0 };
	struct action action = { ACTION_SIGN, .sign = { SIGN_LOGIN, "me@corp",
							.host_key = FINGERPRINT, .key = "other" } };
	struct rule rule;
	struct error err;
	bool result;

	strlist_split(&names, hosts, " ");
	action.sign.hosts = names;
	if (rule_init(&rule, ACTION_SIGN, verdict, pattern, NULL, "", &err) < 0)
		return -1;
	result = rule_matches(&rule, &action);
	rule_free(&rule);
	return result;
}

TEST(rules_match_accounts_servers_and_keys)
{
	static const char *const bad[] = { "",
					   "login",
					   "login a.org",
					   "login @a.org",
					   "sign file",
					   "login a@SHA256:short",
					   "sign git with me",
					   "login a@a.org:0" };

	assert_int_equal(matches(VERDICT_ALLOW, "login me@corp@*.org", "b.net a.org"), true);
	assert_int_equal(matches(VERDICT_ALLOW, "login you@a.org", "a.org"), false);
	assert_int_equal(matches(VERDICT_ALLOW, "login *@a.org", "a.org:2222"), false);
	assert_int_equal(matches(VERDICT_DENY, "login *@a.org", "a.org:2222"), true);
	assert_int_equal(matches(VERDICT_ALLOW, "login *@*", ""), false);
	assert_int_equal(matches(VERDICT_DENY, "login *@*", ""), true);
	assert_int_equal(matches(VERDICT_ALLOW, "login *@" FINGERPRINT, ""), true);
	assert_int_equal(matches(VERDICT_ALLOW, "login *@a.org with " FINGERPRINT, "a.org"), false);
	assert_int_equal(matches(VERDICT_ALLOW, "sign git", "a.org"), false);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(matches(VERDICT_ALLOW, bad[i], ""), -1);
}

RUN(CASE(a_login_has_to_be_for_the_bound_session), CASE(a_binding_has_to_be_signed_by_its_host_key),
    CASE(known_hosts_name_a_key), CASE(an_authority_names_only_what_it_signed_and_is_trusted_for),
    CASE(rules_match_accounts_servers_and_keys))
