#include "core/secrets/scrub.h"

#include "core/util/text.h"

bool scrub_is_about_logins(const char *key)
{
	static const char *const parts[] = { "token",	   "pass",    "secret", "auth",
					     "credential", "header",  "cookie", "apikey",
					     "api-key",	   "api_key", "helper", "gpgsign",
					     "signingkey", "sslkey",  NULL };

	/* Keys about an author are not secret, and ordinary work needs them. */
	if (strcasestr(key, "author") && !strcasestr(key, "authoriz"))
		return false;
	return text_has_any(key, parts);
}

/* An ssh URL keeps its user name. In any other URL, a user name alone can be a token. */
void scrub_urls(struct buffer *out, const char *line)
{
	for (const char *start; (start = strstr(line, "://"));) {
		bool is_ssh = start - line >= 3 && memcmp(start - 3, "ssh", 3) == 0;
		const char *at;

		start += strlen("://");
		at = memrchr(start, '@', strcspn(start, "/ \t\n\"'"));
		buffer_add(out, line, (size_t)(start - line));
		if (at && is_ssh)
			buffer_printf(out, "%.*s@", (int)strcspn(start, ":@"), start);
		line = at ? at + 1 : start;
	}
	buffer_add_text(out, line);
}

bool scrub_logins_in_place(char *data, size_t length)
{
	const char *end = data + length;
	bool has_login = false;

	for (char *start = data; (start = memmem(start, (size_t)(end - start), "://", 3));) {
		bool is_ssh = start - data >= 3 && memcmp(start - 3, "ssh", 3) == 0;
		char *stop = start += 3, *at;

		while (stop != end && *stop > ' ' && *stop != '/')
			stop++;
		if (!(at = memrchr(start, '@', (size_t)(stop - start))))
			continue;
		start = is_ssh ? memchr(start, ':', (size_t)(at - start)) ?: at : start;
		memset(start, 'x', (size_t)(at - start));
		has_login |= at > start;
	}
	return has_login;
}

void scrub_settings(struct buffer *out, const char *text)
{
	bool dropping = false, is_in_gpg = false;

	while (*text) {
		size_t length = strcspn(text, "\n"), indent = strspn(text, " \t");
		scoped_free char *line = xstrndup(text, length);
		const char *bracket = line[indent] == '[' ? strchr(line, ']') : NULL;
		const char *start = bracket ? bracket + 1 : line;
		scoped_free char *key = xstrndup(start, strcspn(start, "="));

		if (bracket)
			is_in_gpg = strncasecmp(line + indent, "[gpg", 4) == 0;
		dropping |= is_in_gpg || scrub_is_about_logins(key) ||
			    strcasestr(key, "forceSignAnnotated");
		if (dropping)
			line[start - line] = '\0';
		scrub_urls(out, line);
		buffer_add_byte(out, '\n');
		dropping &= length && (text[length - 1] == '\\' ||
				       (length > 1 && text_starts(text + length - 2, "\\\r")));
		text += length + (text[length] == '\n');
	}
}

struct scrubbed_text {
	char *data;
	const char *last_name;
};

/*
 * Returns true if the whole text has to be dropped: a private key's pattern covers only its first
 * line, and a rule that hit a limit covers nothing.
 */
static bool overwrite(void *context, const struct secret *secret)
{
	struct scrubbed_text *text = context;

	text->last_name = secret->name;
	if (!secret->length || text_starts(text->data + secret->offset, "-----"))
		return true;
	memset(text->data + secret->offset, 'x', secret->length);
	return false;
}

const char *scrub_secrets(struct secret_scanner *scanner, struct buffer *text)
{
	struct scrubbed_text scrubbed = { .data = text->data };

	if (secrets_visit(scanner, text->data, text->length, overwrite, &scrubbed))
		buffer_truncate(text, 0);
	return scrubbed.last_name;
}
