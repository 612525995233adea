#include "core/policy/mcp_pattern.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#include "core/policy/glob.h"
#include "core/util/case_fold.h"
#include "core/util/encoding.h"
#include "core/util/path.h"

#define IDENTITY_MARK " #"
#define IDENTITY_LENGTH 16
#define ANSWERED_MARK ":"
#define ANSWERED_LENGTH 16
#define MAX_CALLS_DIGITS 9

/* Returns where the mark and that many hex digits start, if they come before `end`. Else `end`. */
static const char *find_mark(const char *text, const char *end, const char *mark, size_t digits)
{
	const size_t size = strlen(mark) + digits;

	return (size_t)(end - text) > size && text_starts(end - size, mark) &&
			       strspn(end - digits, "0123456789abcdef") == digits
		       ? end - size
		       : end;
}

/* Returns where the identity's mark starts, or else the end of the text. */
static const char *find_identity(const char *text)
{
	const char *end = text + strlen(text);
	const char *answered = find_mark(text, end, ANSWERED_MARK, ANSWERED_LENGTH);
	const char *mark = find_mark(text, answered, IDENTITY_MARK, IDENTITY_LENGTH);
	size_t escapes = 0;

	if (mark == answered)
		return end;
	while (mark - escapes > text && *(mark - escapes - 1) == '\\')
		escapes++;
	return escapes % 2 ? end : mark;
}

int mcp_pattern_parse(struct mcp_pattern **out, const char *text, struct error *err)
{
	struct mcp_pattern *pattern = *out = xcalloc(1, sizeof(*pattern));
	const char *end = find_identity(text), *start = text, *slash, *answered;
	scoped_free char *word = xstrndup(text, strcspn(text, " "));
	const int operation = text_index(mcp_operation_names, word);

	if (operation > MCP_CALL && text + strlen(word) < end) {
		pattern->operation = (enum mcp_operation)operation;
		start += strlen(word) + strspn(text + strlen(word), " ");
		start = MIN(start, end);
	}
	slash = memchr(start, '/', (size_t)(end - start));
	pattern->server = xstrndup(start, (size_t)((slash ?: end) - start));
	pattern->subject = slash ? xstrndup(slash + 1, (size_t)(end - slash - 1)) : NULL;
	pattern->identity = *end ? xstrndup(end + strlen(IDENTITY_MARK), IDENTITY_LENGTH) : NULL;
	answered = strstr(end, ANSWERED_MARK);
	pattern->answered = answered ? xstrdup(answered + strlen(ANSWERED_MARK)) : NULL;
	if (*pattern->server &&
	    (pattern->operation <= MCP_READ ? slash && slash + 1 < end : !slash))
		return 0;
	return error_set(err,
			 "'%s' is not an MCP rule; write \"SERVER/TOOL\", \"read SERVER/URI\", "
			 "\"sampling SERVER\" or \"input SERVER\", with * for any part",
			 text);
}

int mcp_pattern_read(struct mcp_pattern *pattern, const struct node *rule, enum verdict verdict,
		     struct error *err)
{
	const struct node *arguments = node_get(rule, "arguments");
	const struct node *quota = node_get(rule, "max_calls");

	if (arguments && node_expect(arguments, NODE_MAP, err) < 0)
		return -1;
	for (size_t i = 0; arguments && i < arguments->count; i++) {
		const struct node *glob = &arguments->items[i];

		if (glob->kind != NODE_SCALAR)
			return node_error(glob, err,
					  "the argument '%s' needs one glob, in quotes; name a "
					  "nested argument like '%s.NAME'",
					  glob->key, glob->key);
		pattern->arguments = pattern->arguments ?: json_object();
		if (json_object_set_new(pattern->arguments, glob->key, json_string(glob->text)) < 0)
			return node_error(glob, err, "this is not UTF-8, and would never match");
	}
	if (!quota)
		return 0;
	if (verdict == VERDICT_DENY)
		return node_error(quota, err,
				  "a deny rule has no max_calls; put the rule under allow or ask");
	if (quota->kind != NODE_SCALAR || !*quota->text || strlen(quota->text) > MAX_CALLS_DIGITS ||
	    quota->text[strspn(quota->text, "0123456789")])
		return node_error(quota, err, "max_calls is a whole number, such as 20");
	pattern->has_quota = true;
	pattern->max_calls = strtoull(quota->text, NULL, 10);
	return 0;
}

void mcp_pattern_to_json(const struct mcp_pattern *pattern, json_t *rule)
{
	if (pattern->arguments)
		json_object_set(rule, "arguments", pattern->arguments);
	if (pattern->has_quota)
		field_set_number(rule, "max_calls", (int64_t)pattern->max_calls);
}

void mcp_pattern_add_conditions(struct buffer *out, const struct mcp_pattern *pattern)
{
	const char *name;
	json_t *glob;

	json_object_foreach(pattern->arguments, name, glob) {
		buffer_printf(out, ", %s: %s", name, json_string_value(glob));
	}
	if (pattern->has_quota)
		buffer_printf(out, ", max_calls: %ju", (uintmax_t)pattern->max_calls);
}

void mcp_pattern_free(struct mcp_pattern *pattern)
{
	if (!pattern)
		return;
	free(pattern->server);
	free(pattern->subject);
	free(pattern->identity);
	free(pattern->answered);
	free(pattern->places.workspace);
	free(pattern->places.home);
	json_decref(pattern->arguments);
	free(pattern);
}

int mcp_pattern_read_action(struct action *action, const char *text, struct error *err)
{
	const char *json = strstr(text, " {");
	scoped_free char *name = xstrndup(text, json ? (size_t)(json - text) : strlen(text));
	scoped_json *arguments = json ? json_loads(json, JSON_ALLOW_NUL, NULL) : json_object();
	struct mcp_pattern *pattern;
	int result = mcp_pattern_parse(&pattern, name, err);
	const struct mcp_action request = { .operation = pattern->operation,
					    .server = pattern->server,
					    .tool = pattern->operation ? "" : pattern->subject,
					    .arguments = arguments,
					    .identity = pattern->identity };

	if (pattern->operation == MCP_READ && arguments)
		field_set_text(arguments, "uri", pattern->subject);
	action->type = ACTION_MCP;
	schema_copy(mcp_action_schema(), &action->mcp, &request);
	mcp_pattern_free(pattern);
	return arguments ? result : error_set(err, "'%s' is not a JSON object", json + 1);
}

static bool matches_any_case(const char *glob, const char *text)
{
	return fnmatch(glob, text, FNM_CASEFOLD) == 0;
}

/* Decodes %XX and turns backslashes into slashes, as some servers do with a path. */
static void add_as_path(struct buffer *out, const char *text)
{
	decode_percent(out, text, strlen(text));
	for (size_t i = 0; i < out->length; i++)
		out->data[i] = (char)(out->data[i] == '\\' ? '/' : out->data[i]);
}

/* Resolves the path against `base`, and spells it as the glob does: from /, from ~ or from there.
 */
static bool matches_from(const char *base, const char *home, const char *glob, const char *path)
{
	scoped_free char *joined = text_starts(path, "~/") || text_equal(path, "~")
					   ? path_join(home, path + 1)
					   : path_join(*path == '/' ? "" : base, path);
	scoped_free char *whole = path_normalise(joined), *spelled = NULL;
	const char *end = text_ends(path, "/") ? "/" : "", *rest;
	scoped_free char *way = text_starts(glob, "../") ? path_relative(whole, base) : NULL;

	if (*glob == '~') {
		rest = path_beneath(whole, home);
		spelled = rest ? xasprintf("~%s%s%s", *rest ? "/" : "", rest, end) : NULL;
	} else {
		rest = glob[strspn(glob, "*")] == '/' ? whole : way ?: path_beneath(whole, base);
		spelled = rest ? xasprintf("%s%s%s", text_starts(glob, "./") ? "./" : "", rest, end)
			       : NULL;
	}
	return spelled && matches_any_case(glob, spelled);
}

static bool matches_in_places(const struct mcp_places *places, const char *glob, const char *path)
{
	return places->home && *path &&
	       (matches_from(places->workspace, places->home, glob, path) ||
		matches_from(places->home, places->home, glob, path));
}

/* A relative path that goes up could end anywhere, so it is also tried from the root. */
static bool matches_as_path(const struct mcp_places *places, const char *glob, const char *text)
{
	scoped_buffer decoded = { 0 };
	scoped_free char *rooted = NULL, *plain = NULL, *whole = NULL;
	const char *path, *scheme;

	add_as_path(&decoded, text);
	path = buffer_text(&decoded);
	scheme = strstr(path, "://");
	if (scheme)
		path = strchrnul(scheme + strlen("://"), '/');
	rooted = xasprintf("/%s", path);
	plain = path_normalise(rooted);
	whole = xasprintf("%.*s%s", (int)(path - buffer_text(&decoded)), buffer_text(&decoded),
			  plain + (*path != '/'));
	return matches_any_case(glob, whole) || matches_in_places(places, glob, path) ||
	       ((scheme || path_has_component(path, "..")) && matches_any_case(glob, plain));
}

/* A server that decodes nothing takes a scheme, an escape or a line end for part of a name. */
static bool matches_as_raw_path(const char *glob, const char *text)
{
	scoped_free char *plain = path_normalise(text);

	return matches_any_case(glob, plain + (*text != '/')) ||
	       (path_has_component(text, "..") && matches_any_case(glob, plain));
}

static bool may_match(const struct mcp_places *places, const char *glob, const char *text,
		      size_t length)
{
	scoped_buffer line = { 0 };

	if (matches_any_case(glob, text) || matches_in_places(places, glob, text) ||
	    (strchr(text, '/') && matches_as_raw_path(glob, text)))
		return true;
	/* strcspn also stops at a NUL inside the text. */
	for (const char *at = text, *end; at < text + length; at = end + 1) {
		size_t size;

		at += strspn(at, " \t");
		size = strcspn(at, "\r\n");
		end = at + size;
		while (size && isspace((unsigned char)at[size - 1]))
			size--;
		buffer_truncate(&line, 0);
		buffer_add(&line, at, size);
		if (size &&
		    (matches_any_case(glob, line.data) ||
		     (strpbrk(line.data, "/\\%") && matches_as_path(places, glob, line.data))))
			return true;
	}
	return false;
}

static size_t count_line_ends(const char *text)
{
	size_t count = 0;

	for (; (text = strpbrk(text, "\r\n")); text++)
		count++;
	return count;
}

/* A wildcard stands for no line end, no NUL and no step up in a path. */
static bool plainly_matches(const char *glob, const char *text, size_t length)
{
	scoped_buffer path = { 0 };

	if (strlen(text) != length || !glob_matches(glob, text))
		return false;
	if (!strpbrk(glob, "*?["))
		return true;
	add_as_path(&path, text);
	return count_line_ends(text) == count_line_ends(glob) &&
	       strlen(buffer_text(&path)) == path.length &&
	       !path_has_component(buffer_text(&path), "..");
}

static bool text_matches(const struct mcp_places *places, const char *glob, const char *text,
			 size_t length, bool restricts)
{
	return restricts ? may_match(places, glob, text, length)
			 : plainly_matches(glob, text, length);
}

/* A number has one spelling, so 100, 100.0 and 1e2 are the same. */
static bool scalar_matches(const struct mcp_places *places, const char *glob, const json_t *value,
			   bool restricts)
{
	const double real = json_real_value(value);
	const bool is_rounded = real >= 1e15 || real <= -1e15; /* Digits may have been lost. */
	char text[400];

	if (is_rounded && (!restricts || strtod(glob, NULL) == real))
		return restricts;
	if (json_is_integer(value))
		snprintf(text, sizeof(text), "%jd", (intmax_t)json_integer_value(value));
	else if (!json_is_real(value))
		snprintf(text, sizeof(text), "%s",
			 json_is_null(value)   ? "null"
			 : json_is_true(value) ? "true"
					       : "false");
	else if (is_rounded)
		snprintf(text, sizeof(text), "%.0f", real);
	else if (snprintf(text, sizeof(text), "%.15g", real + 0.0) && strtod(text, NULL) != real)
		snprintf(text, sizeof(text), "%.17g", real);
	return text_matches(places, glob, text, strlen(text), restricts);
}

static bool value_matches(const struct mcp_places *places, const char *glob, const json_t *value,
			  bool restricts)
{
	const char *key;
	json_t *member;

	if (text_equal(glob, "*"))
		return true;
	if (json_is_string(value))
		return text_matches(places, glob, json_string_value(value),
				    json_string_length(value), restricts);
	if (json_is_array(value)) {
		for (size_t i = 0; i < json_array_size(value); i++)
			if (value_matches(places, glob, json_array_get(value, i), restricts) ==
			    restricts)
				return restricts;
		return !restricts && json_array_size(value);
	}
	if (!json_is_object(value))
		return scalar_matches(places, glob, value, restricts);
	json_object_foreach((json_t *)value, key, member) {
		if (restricts && (may_match(places, glob, key, strlen(key)) ||
				  value_matches(places, glob, member, true)))
			return true;
	}
	return false;
}

/* If the name's first parts are the key in any case, returns the rest, from its dot. Else NULL. */
static const char *skip_key(const char *name, const char *key)
{
	scoped_buffer folded_name = { 0 }, folded_key = { 0 };
	const char *end = strchrnul(name, '.');

	for (const char *dot = key; *end && (dot = strchr(dot, '.')); dot++)
		end = strchrnul(end + 1, '.');
	case_fold(&folded_name, name, (size_t)(end - name));
	case_fold(&folded_key, key, strlen(key));
	return text_equal(buffer_text(&folded_name), buffer_text(&folded_key)) ? end : NULL;
}

/*
 * Follows a name such as "edits.path" through objects and arrays. Some servers ignore the case of a
 * key, so every spelling of it counts.
 */
static bool argument_matches(const struct mcp_places *places, const char *name, const char *glob,
			     const json_t *value, bool restricts)
{
	bool is_present = json_array_size(value);
	const char *key;
	json_t *member;

	for (size_t i = 0; i < json_array_size(value); i++)
		if (argument_matches(places, name, glob, json_array_get(value, i), restricts) ==
		    restricts)
			return restricts;
	json_object_foreach((json_t *)value, key, member) {
		const char *rest = skip_key(name, key);

		if (!rest)
			continue;
		if ((*rest ? argument_matches(places, rest + 1, glob, member, restricts)
			   : value_matches(places, glob, member, restricts)) == restricts)
			return restricts;
		/* A key with a dot in it must not stand in for a nested argument's absence. */
		is_present |= text_starts(name, key) && !strchr(key, '.');
	}
	return !restricts && is_present;
}

static bool name_matches(const char *glob, const char *name, bool restricts)
{
	return restricts ? matches_any_case(glob, name) : glob_matches(glob, name);
}

/* Whoever takes the name "db" a second time is "db@SUFFIX", and gains nothing by that. */
static bool server_matches(const char *glob, const char *name, bool restricts)
{
	scoped_free char *plain = xstrndup(name, strcspn(name, "@"));

	return name_matches(glob, name, restricts) || (restricts && matches_any_case(glob, plain));
}

bool mcp_pattern_matches(const struct mcp_pattern *pattern, const struct mcp_action *action,
			 bool restricts)
{
	const struct mcp_places *places = &pattern->places;
	const json_t *arguments = action->whole_arguments ?: action->arguments;
	const char *name;
	json_t *glob;

	if (pattern->operation != action->operation ||
	    !server_matches(pattern->server, action->server, restricts) ||
	    (pattern->identity && !text_starts(action->identity ?: "", pattern->identity)))
		return false;
	if (action->operation == MCP_CALL &&
	    !name_matches(pattern->subject, action->tool, restricts))
		return false;
	if (action->operation == MCP_READ && !text_equal(pattern->subject, "*") &&
	    !argument_matches(places, "uri", pattern->subject, arguments, restricts))
		return false;
	json_object_foreach(pattern->arguments, name, glob) {
		if (!argument_matches(places, name, json_string_value(glob), arguments, restricts))
			return false;
	}
	return true;
}

void mcp_pattern_add(struct buffer *out, const struct mcp_action *action, bool whole_server)
{
	if (action->operation != MCP_CALL)
		buffer_printf(out, "%s ", mcp_operation_names[action->operation]);
	glob_add_literal(out, action->server);
	if (action->operation > MCP_READ)
		return;
	buffer_add_text(out, whole_server ? "/*" : "/");
	if (!whole_server)
		glob_add_literal(out, action->operation == MCP_CALL
					      ? action->tool
					      : field_text(action->arguments, "uri"));
}

size_t mcp_pattern_unbound_length(const char *pattern)
{
	return (size_t)(find_identity(pattern) - pattern);
}

char *mcp_pattern_bind(const char *pattern, const struct mcp_action *action, const char *answered)
{
	return xasprintf("%.*s" IDENTITY_MARK "%.*s%s%.*s",
			 (int)mcp_pattern_unbound_length(pattern), pattern, IDENTITY_LENGTH,
			 action->identity, answered ? ANSWERED_MARK : "", ANSWERED_LENGTH,
			 answered ?: "");
}
