#include "core/review/flags.h"
#include "core/secrets/encoding_layer.h"
#include "core/secrets/leaks.h"
#include "core/secrets/scanner.h"
#include "core/secrets/scrub.h"
#include "core/util/encoding.h"
#include "tests/unit/unit.h"

/*
 * In two parts, so that this file holds nothing that looks like a secret. The scanner works in
 * blocks, so the answer has to be the same wherever the text stands.
 */
static const char *find(const char *start, const char *rest)
{
	static char name[64];
	struct secret_scanner *scanner;
	struct error err;

	assert_int_equal(secrets_load(&scanner, "profiles/" SECRET_RULES, &err), 0);
	for (int indent = 0; indent < 40; indent++) {
		scoped_free char *text = xasprintf("%*sx = \"%s%s\"\n", indent, "", start, rest);
		struct secret secret = { .name = "" };

		secrets_scan(scanner, text, strlen(text), &secret);
		if (indent)
			assert_string_equal(secret.name, name);
		snprintf(name, sizeof(name), "%s", secret.name);
	}
	secrets_free(scanner);
	return name;
}

TEST(credentials_are_found)
{
	assert_string_equal(find("AKIA", "Q3EGRZ7TWLKB5XNP"), "AWS access key");
	assert_string_equal(find("a\\nAKIA", "Q3EGRZ7TWLKB5XNP"), "AWS access key");
	assert_string_equal(find("\033[1;31mAKIA", "Q3EGRZ7TWLKB5XNP"), "AWS access key");
	assert_string_equal(find("\033[KAKIA", "Q3EGRZ7TWLKB5XNP"), "AWS access key");
	assert_string_equal(find("anAKIA", "Q3EGRZ7TWLKB5XNP"), "");
	assert_string_equal(find("CLAUDE_CODE_MESSAGING_TOKEN=", "a1B2c3D4e5f6G7h8i9J0k1L2"), "");
	assert_string_equal(find("{\"progressToken\":\"", "a1B2c3D4e5f6G7h8i9J0k1L2"), "");
	assert_string_equal(find("MESSAGING_TOKEN=", "a1B2c3D4e5f6G7h8i9J0k1L2"),
			    "password or token");
	assert_string_equal(find("ghp_", "a1B2c3D4e5f6G7h8i9J0k1L2m3N4o5P6q7R8"), "GitHub token");
	assert_string_equal(
		find("-----BEGIN OPENSSH PRIV",
		     "ATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAAB"),
		"private key");
}

/* A rule whose `starts` disagreed with its pattern would never match. */
TEST(every_start_leads_to_its_rule)
{
	static const char tail[] = "Q3EGRZ7TWLKB5XNPa1B2c3D4e5f6G7h8i9J0k1L2m3N4o5P6q7R8s9T0u1V2w3X"
				   "4y5Z6a7B8c9D0e1F2g3H4i5J6";
	/* %N stands for the first N characters of that. */
	static const char *const samples[][2] = {
		{ "AGE-SECRET-KEY-1%16%16%16%10", "age" },
		{ "ASIA%16", "AWS access" },
		{ "AWS_SECRET_KEY=%40", "AWS secret" },
		{ "awsSecretKey=%40", "AWS secret" },
		{ "AccountKey=%86==", "Azure" },
		{ "AIza%80", "Google API" },
		{ "GOCSPX-%80", "Google OAuth" },
		{ "ya29.%80", "Google OAuth" },
		{ "gho_%80", "GitHub" },
		{ "ghu_%80", "GitHub" },
		{ "ghs_%80", "GitHub" },
		{ "ghr_%80", "GitHub" },
		{ "github_pat_%80", "GitHub" },
		{ "glpat-%80", "GitLab" },
		{ "glptt-%80", "GitLab" },
		{ "glrt-%80", "GitLab" },
		{ "gldt-%80", "GitLab" },
		{ "sk-ant-%80", "Anthropic" },
		{ "sk-proj-%80", "OpenAI" },
		{ "hf_%34", "Hugging" },
		{ "npm_%36", "npm" },
		{ "pypi-AgE%80", "PyPI" },
		{ "xoxb-1%80", "Slack token" },
		{ "xoxa-1%80", "Slack token" },
		{ "xoxe-1%80", "Slack token" },
		{ "xoxo-1%80", "Slack token" },
		{ "xoxp-1%80", "Slack token" },
		{ "xoxr-1%80", "Slack token" },
		{ "xoxs-1%80", "Slack token" },
		{ "hooks.slack.com/services/T123456/B123456/%80", "Slack webhook" },
		{ "rk_live_%80", "Stripe" },
		{ "sk_live_%80", "Stripe" },
		{ "SG.%22.%80", "SendGrid" },
		{ "eyJ%20.eyJ%80.%80", "JSON" },
		{ "db://me:%20@host", "password in" },
		{ "Secret=%80", "password or" },
		{ "TOKEN=%80", "password or" },
		{ "passwd=%80", "password or" },
		{ "api_key=%80", "password or" },
		{ "api-key=%80", "password or" },
		{ "apiKey=%80", "password or" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		scoped_buffer text = { 0 };

		for (const char *at = samples[i][0]; *at; at++) {
			char *end;
			size_t length = *at == '%' ? strtoul(at + 1, &end, 10) : 0;

			buffer_add(&text, length ? tail : at, length ? length : 1);
			at = length ? end - 1 : at;
		}
		if (!text_starts(find(text.data, ""), samples[i][1]))
			fail_msg("%s", samples[i][0]);
	}
}

TEST(encoded_text_and_gzip_are_decoded_wherever_they_stand)
{
	static const char *const secrets[] = { "Tr0ub4dor&3 ~ok", "\x1f\x8b\x08" };

	for (size_t round = 0; round < 2000; round++) {
		const char *secret = secrets[round % 2];
		enum layer_kind encoding = round / 2 % 2 ? LAYER_HEX : LAYER_BASE64;
		scoped_buffer plain = { 0 }, digits = { 0 }, text = { 0 };
		scoped(layer_free) struct layer layer = { 0 };

		for (size_t i = 0; i < 40; i++)
			if (i == round % 37)
				buffer_add_text(&plain, secret);
			else
				buffer_add_byte(&plain, (int)random() | 0x80);
		for (size_t i = 0; encoding == LAYER_HEX && i < plain.length; i++)
			buffer_printf(&digits, "%02x", (unsigned char)plain.data[i]);
		if (encoding == LAYER_BASE64)
			encode_base64(&digits, plain.data, plain.length);
		buffer_printf(&text, "%*s;.%.*s%.*s\r\n%s%*s", (int)(round % 131), "(",
			      (int)(round % 5), "abcd", (int)(round % 47), digits.data,
			      digits.data + round % 47, (int)(round % 89), ")");
		layer = (struct layer){ encoding, text.data, .length = text.length };
		layer_decode(&layer, false, 15);
		assert_non_null(memmem(layer.text.data, layer.text.length, secret, strlen(secret)));
	}
}

TEST(ordinary_text_is_not)
{
	assert_string_equal(
		find("sha256:", "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"),
		"");
	assert_string_equal(find("password = os.environ['", "DB_PASSWORD']"), "");
	assert_string_equal(find("-----BEGIN ", "PUBLIC KEY-----"), "");
}

TEST(the_first_long_run_of_digits_is_found)
{
	static const char *const digits[] = {
		[LAYER_BASE64] = "AZaz09+/-_\r\n", [LAYER_HEX] = "AFaf09 \r\n"
	};
	static const char others[] = "\t*:@[`{\x80\xc1\xff";

	for (size_t round = 0; round < 50000; round++) {
		enum layer_kind which = round % 2 ? LAYER_HEX : LAYER_BASE64;
		size_t least = 6 + round / 2 % 27, place = (size_t)random() % 300;
		size_t stop = place + least + (size_t)random() % 80;
		unsigned char text[512];

		/* Runs that are too short, and then one that is not. */
		for (size_t i = 0, run = 0; i < sizeof(text); i++) {
			bool is_digit = (i >= place && i < stop) ||
					(i + 1 != place && run + 1 < least && random() % 32);
			const char *choice = is_digit ? digits[which] : others;

			text[i] = (unsigned char)choice[(size_t)random() % strlen(choice)];
			run = is_digit ? run + 1 : 0;
		}
		assert_ptr_equal(digits_skip(text, text + sizeof(text), which, least),
				 text + place);
		assert_true(digits_skip(text, text + stop, which, least) <= text + place);
	}
}

TEST(a_secret_is_found_at_every_offset)
{
	struct secret_scanner *scanner;
	struct secret found;
	struct error err;

	assert_int_equal(secrets_load(&scanner, "profiles/" SECRET_RULES, &err), 0);
	for (int place = 0; place < 4200; place++) {
		scoped_free char *text = xasprintf(
			"%*s%s%s", place, "", place % 4 < 2 ? "AKIA" : "hf_",
			place % 4 < 2 ? "Q3ZR7TWM5XKD2HVB" : "qWzRtYpLkJhGfDsAmNbVcXeUiOaSdFgHjK");

		assert_true(secrets_scan(scanner, text, strlen(text), &found));
		assert_int_equal(found.offset, place);
	}
	secrets_free(scanner);
}

TEST(scrubbing_overwrites_every_secret_or_drops_a_key)
{
	scoped_buffer text = { 0 }, expected = { 0 };
	struct secret_scanner *scanner;
	struct error err;

	assert_int_equal(secrets_load(&scanner, "profiles/" SECRET_RULES, &err), 0);
	for (int i = 0; i < 20000; i++) {
		buffer_printf(&text, "token=AKIA%s https://me:%s@host\n", "Q3ZR7TWM5XKD2HVB",
			      "q8Wz3RtY5p");
		buffer_add_text(&expected,
				"token=xxxxxxxxxxxxxxxxxxxx https://me:xxxxxxxxxx@host\n");
	}
	assert_string_equal(scrub_secrets(scanner, &text), "password in a URL");
	assert_string_equal(text.data, expected.data);
	assert_null(scrub_secrets(scanner, &text));
	buffer_printf(&text, "-----BEGIN %s KEY-----\n", "PRIVATE");
	assert_string_equal(scrub_secrets(scanner, &text), "private key");
	assert_int_equal(text.length, 0);
	secrets_free(scanner);
}

TEST(a_known_value_is_found_at_every_offset)
{
	static const char *const texts[] = { "a-long-value-of-thirty-letters", "of-fourteen-ch",
					     "of-eight" };
	struct known_values values = { 0 };
	struct secret_scanner *scanner;
	struct error err;

	assert_int_equal(secrets_load(&scanner, "profiles/" SECRET_RULES, &err), 0);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		known_values_add(&values, texts[i], texts[i], false);
		for (int place = 0; place < 80 * (int)values.count; place++) {
			const char *value = texts[place / 80];
			scoped_free char *text = xasprintf("%*s%s%*s", place % 40, "", value,
							   place % 80 / 40 * 30, "");
			struct leak_scan scan = { scanner, .values = &values };

			leak_scan_search(&scan, (struct leak_text){ text, .length = strlen(text) });
			assert_int_equal(scan.count, 1);
			assert_string_equal(scan.found->name, value);
			leak_scan_free(&scan);
		}
	}
	known_values_free(&values);
	secrets_free(scanner);
}

TEST(links_that_leave_or_reach_git_escape)
{
	assert_false(link_escapes("a/link", "../b"));
	assert_true(link_escapes("a/link", "../../b"));
	assert_true(link_escapes("link", "/etc"));
	assert_true(link_escapes("link", ".git/hooks"));
}

RUN(CASE(credentials_are_found), CASE(every_start_leads_to_its_rule),
    CASE(encoded_text_and_gzip_are_decoded_wherever_they_stand), CASE(ordinary_text_is_not),
    CASE(the_first_long_run_of_digits_is_found), CASE(a_secret_is_found_at_every_offset),
    CASE(scrubbing_overwrites_every_secret_or_drops_a_key),
    CASE(a_known_value_is_found_at_every_offset), CASE(links_that_leave_or_reach_git_escape))
