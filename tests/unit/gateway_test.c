#include "core/gateway/swap.h"
#include "core/policy/request.h"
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
	scoped(request_pattern_free) struct request_pattern pattern = { 0 };
	struct endpoint endpoint;
	struct error err;

	assert_int_equal(request_pattern_parse(&pattern, &endpoint, text, &err), 0);
	return request_pattern_matches(&pattern, method, target, restricts);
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

RUN(CASE(no_proxy_takes_suffixes_ports_and_ranges),
    CASE(a_placeholder_keeps_the_shape_and_none_of_the_secret),
    CASE(no_spelling_of_a_path_gets_past_a_rule), CASE(only_the_start_of_a_real_value_waits))
