#include "core/gateway/credential_inject.h"
#include "core/gateway/websocket.h"
#include "core/net/proxy.h"
#include "core/policy/gateway_keys.h"
#include "core/policy/rule.h"
#include "tests/unit/unit.h"

TEST(no_proxy_takes_suffixes_ports_and_ranges)
{
	static const char list[] = "intra.test, .corp.test:8443,10.0.0.0/8, fd00::/8,::1";

	assert_true(proxy_is_excepted(list, &(struct endpoint){ "a.intra.test", 443 }));
	assert_false(proxy_is_excepted(list, &(struct endpoint){ "xintra.test", 443 }));
	assert_true(proxy_is_excepted(list, &(struct endpoint){ "corp.test", 8443 }));
	assert_false(proxy_is_excepted(list, &(struct endpoint){ "corp.test", 443 }));
	assert_true(proxy_is_excepted(list, &(struct endpoint){ "10.200.0.1", 80 }));
	assert_false(proxy_is_excepted(list, &(struct endpoint){ "11.0.0.1", 80 }));
	assert_true(proxy_is_excepted(list, &(struct endpoint){ "fd12::1", 80 }));
	assert_true(proxy_is_excepted("*", &(struct endpoint){ "a.test", 80 }));
}

TEST(a_placeholder_keeps_the_shape_and_none_of_the_secret)
{
	scoped_free char *key =
		credential_placeholder("sk-ant-api03-Secret_Part-0123456789abcdefSecretPart0123");
	scoped_free char *hex = credential_placeholder("0123abcd-4567-89ef-0123-456789abcdef");
	scoped_free char *words = credential_placeholder("my-own-pass-phrase");

	assert_true(text_starts(key, "sk-ant-api03-") && !strstr(key, "Secret") &&
		    strlen(key) == 55);
	assert_int_equal(strspn(hex, "0123456789abcdef"), 8);
	assert_null(strstr(words, "pass"));
}

static bool matches(const char *text, const char *method, const char *target, bool restricts)
{
	struct action action = { .type = ACTION_HTTP,
				 .net = { .port = 443, .method = method, .path = target } };
	scoped(rule_free) struct rule rule = { 0 };
	struct error err;

	assert_int_equal(rule_init(&rule, ACTION_HTTP, restricts ? VERDICT_DENY : VERDICT_ALLOW,
				   text, NULL, "", &err),
			 0);
	action.net.host = rule.endpoint->host;
	return rule_matches(&rule, &action);
}

TEST(no_spelling_of_a_path_gets_past_a_rule)
{
	static const char *const spellings[] = { "/admin",	  "/admin/",  "//admin",
						 "/x/../admin",	  "/%61dmin", "/x/..;/admin",
						 "/x\\..\\admin", "/ADMIN",   "/admin?x" };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		assert_true(matches("a.test/admin", "GET", spellings[i], true));
		assert_false(matches("a.test/x/*", "GET", spellings[i], false));
	}
	assert_true(matches("get,head a.test/x/*", "HEAD", "/x/a%20b?c", false));
	assert_false(matches("GET a.test", "POST", "/", false));
	assert_false(matches("a.test/r?s=up", "GET", "/r?s=down", false));
}

TEST(frames_are_split_and_joined_wherever_they_are_cut)
{
	/* A message in three frames, one empty, around a ping; and a long one in another. */
	static const char start[] = "\x01\x82\1\2\3\4``\x89\x81\5\6\7\7u\x00\x80\1\1\1\1"
				    "\x80\x81\2\0\0\0a\x82\xfe\x01\x00\1\2\3\4";
	scoped_buffer frames = { 0 };

	buffer_add(&frames, start, sizeof(start) - 1);
	buffer_printf(&frames, "%256s", "");
	for (size_t step = 1; step <= frames.length; step++) {
		scoped(websocket_splitter_free) struct websocket_splitter splitter = { 0 };
		scoped_buffer payload = { 0 }, out = { 0 };
		size_t joined = 0, messages = 0;

		for (size_t at = 0; at < frames.length;) {
			const struct buffer in = { frames.data,
						   .length = MIN(at + step, frames.length) };
			bool is_end =
				websocket_split(&splitter, &in, &at, &payload) == WEBSOCKET_MESSAGE;
			size_t ready = is_end ? payload.length : MAX(joined, payload.length / 2);

			websocket_join(&splitter, buffer_text(&payload) + joined, ready - joined,
				       &out);
			joined = ready;
			messages += is_end;
		}
		assert_true(messages == 2 && text_starts(payload.data, "abc!\"#$"));
		assert_int_equal(out.length, frames.length);
		assert_memory_equal(out.data, frames.data, frames.length);
	}
}

TEST(only_the_start_of_a_real_value_waits)
{
	struct scrubber scrubber = { 0 };
	char data[] = "a real-key, then real-";

	strlist_add(&scrubber.real, "real-key");
	strlist_add(&scrubber.shown, "mock-key");
	assert_int_equal(scrubber_clean(&scrubber, data, strlen(data)), 5);
	assert_string_equal(data, "a mock-key, then real-");
	assert_int_equal(scrubber_clean(&scrubber, data, 12), 0);
	scrubber_free(&scrubber);
}

TEST(a_registry_token_is_for_downloads_beneath_its_path)
{
	const struct credential token = {
		.scopes = { (char *[]){ "r.test:443/team/npm/" }, 1 },
		.downloads = { (char *[]){ "POST /-/audit", "!GET /-/tokens" }, 2 },
	};
	const struct endpoint server = { "r.test", 443 };
	const char *const outside[] = {
		"/team/npm2/a",	   "/team/npm/../b",	     "/team/npm/%2E%2e/b",
		"/team/npm/..;/b", "/team/npm/%252e%252e/b", "/team/npm/..%252fb",
		"/team/npm/..\\b", "/b?/team/npm/",	     "*"
	};

	assert_true(credential_covers(&token, &server, "/team/npm"));
	assert_false(credential_covers(&token, &(struct endpoint){ "r.test", 444 }, "/team/npm/a"));
	for (size_t i = 0; i < ARRAY_SIZE(outside); i++)
		assert_false(credential_covers(&token, &server, outside[i]));
	assert_true(credential_is_download(&token, &server, "GET", "/team/npm/@a%2fb?c"));
	assert_true(credential_is_download(&token, &server, "POST", "/team/npm/-/audit"));
	assert_false(credential_is_download(&token, &server, "POST", "/team/npm/a/-/audit"));
	assert_false(credential_is_download(&token, &server, "PUT", "/team/npm/-/audit"));
	assert_false(credential_is_download(&token, &server, "GET", "/team/npm//-/Token%73/"));
}

RUN(CASE(a_registry_token_is_for_downloads_beneath_its_path),
    CASE(no_proxy_takes_suffixes_ports_and_ranges),
    CASE(a_placeholder_keeps_the_shape_and_none_of_the_secret),
    CASE(no_spelling_of_a_path_gets_past_a_rule),
    CASE(frames_are_split_and_joined_wherever_they_are_cut),
    CASE(only_the_start_of_a_real_value_waits))
