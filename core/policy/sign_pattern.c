#include "core/policy/sign_pattern.h"

#include "core/policy/glob.h"
#include "core/util/encoding.h"

#define FINGERPRINT_START "SHA256:"
#define FINGERPRINT_DIGITS 43

static int parse_fingerprint(char **out, const char *text, struct error *err)
{
	const char *digits =
		text_starts(text, FINGERPRINT_START) ? text + strlen(FINGERPRINT_START) : "";
	size_t count = 0;

	while (base64_digit(digits[count]) >= 0)
		count++;
	if (count != FINGERPRINT_DIGITS || digits[count])
		return error_set(
			err,
			"'%s' is not a fingerprint; copy one from 'ssh-add -l' or 'ssh-keygen -l'",
			text);
	*out = xstrdup(text);
	return 0;
}

static int parse_login(struct sign_pattern *pattern, const char *text, struct error *err)
{
	const char *at = strrchr(text, '@');

	if (!at || at == text || !at[1])
		return error_set(
			err,
			"'%s' needs an account and a server, like git@example.org or *@example.org",
			text);
	pattern->purpose = SIGN_LOGIN;
	pattern->account = xstrndup(text, (size_t)(at - text));
	return text_starts(at + 1, FINGERPRINT_START)
		       ? parse_fingerprint(&pattern->host_key, at + 1, err)
		       : endpoint_parse(&pattern->server, at + 1, true, err);
}

int sign_pattern_parse(struct sign_pattern **out, const char *text, struct error *err)
{
	struct sign_pattern *pattern = *out = xcalloc(1, sizeof(**out));
	scoped_strlist words = { 0 };

	strlist_split(&words, text, " \t");
	if ((words.count != 2 && (words.count != 4 || !text_equal(words.items[2], "with"))) ||
	    (!text_equal(words.items[0], "login") && !text_equal(words.items[0], "sign")))
		return error_set(err,
				 "'%s' is not a rule about ssh; write \"login git@example.org\" or "
				 "\"sign " SIGN_NAMESPACE "\"",
				 text);
	if (words.count == 4 && parse_fingerprint(&pattern->key, words.items[3], err) < 0)
		return -1;
	if (text_equal(words.items[0], "login"))
		return parse_login(pattern, words.items[1], err);
	pattern->purpose = SIGN_DATA;
	if (!text_equal(words.items[1], SIGN_NAMESPACE))
		return error_set(
			err, "'%s' would never match; only \"sign " SIGN_NAMESPACE "\" is possible",
			text);
	return 0;
}

/* Servers that share a host key cannot be told apart, so any of their names will do. */
static bool server_matches(const struct endpoint *wanted, const struct strlist *names,
			   bool restricts)
{
	for (size_t i = 0; i < names->count; i++) {
		struct endpoint server;
		struct error ignored;

		if (endpoint_parse(&server, names->items[i], false, &ignored) == 0 &&
		    glob_matches(wanted->host, server.host) &&
		    ((restricts && !wanted->port) ||
		     (wanted->port ?: SSH_PORT) == (server.port ?: SSH_PORT)))
			return true;
	}
	return restricts && !names->count && text_equal(wanted->host, "*");
}

bool sign_pattern_matches(const struct sign_pattern *pattern, const struct sign_action *sign,
			  bool restricts)
{
	if (pattern->purpose != sign->purpose ||
	    (pattern->key && !text_equal(pattern->key, sign->key)))
		return false;
	if (sign->purpose == SIGN_DATA)
		return text_equal(sign->namespace, SIGN_NAMESPACE);
	return glob_matches(pattern->account, sign->account) &&
	       (pattern->host_key ? text_equal(pattern->host_key, sign->host_key)
				  : server_matches(&pattern->server, &sign->hosts, restricts));
}

void sign_pattern_add_exact(struct buffer *out, const struct sign_action *sign)
{
	if (sign->purpose == SIGN_LOGIN) {
		buffer_add_text(out, "login ");
		glob_add_literal(out, sign->account);
		buffer_printf(out, "@%s",
			      sign->hosts.count ? sign->hosts.items[0] : sign->host_key);
	} else {
		buffer_printf(out, "sign %s", sign->namespace);
	}
	buffer_printf(out, " with %s", sign->key);
}

void sign_pattern_free(struct sign_pattern *pattern)
{
	if (!pattern)
		return;
	free(pattern->account);
	free(pattern->host_key);
	free(pattern->key);
	free(pattern);
}
