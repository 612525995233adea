#include "core/policy/key_checks.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/policy/detector_table.h"
#include "core/policy/port_mapping.h"
#include "core/util/config_format.h"
#include "core/util/path.h"
#include "core/util/units.h"

#define PROCESSES_MIN 8
#define PROCESSES_MAX 4194304
#define SIZE_MIN (1 << 20)

int check_switch(struct key_entry *entry, struct error *err)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		entry->number = i % 2;
		if (strcasecmp(entry->text, words[i]) == 0)
			return 0;
	}
	return error_set(err, "unknown value '%s'; use true or false", entry->text);
}

static int check_variable(struct key_entry *entry, struct error *err)
{
	const char *name = entry->name ? entry->name : entry->text;

	if (text_is_variable(name, entry->name ? "" : "*"))
		return 0;
	return error_set(err, "'%s' is not a variable's name; use letters, digits and '_'", name);
}

static int check_path(struct key_entry *entry, struct error *err)
{
	const char *path = entry->text;
	scoped_free char *first = xstrndup(path, strcspn(path, "/"));

	if (*path == '/' || text_starts(path, "~/") ||
	    (*path == '$' && text_is_variable(first + 1, "")))
		return 0;
	return error_set(err, "'%s' must start with / or ~/, or with a variable like $GOROOT",
			 path);
}

/* Unlike other paths, it may be relative to the workspace. */
static int check_directory(struct key_entry *entry, struct error *err)
{
	if (!*entry->text)
		return error_set(err, "the path is empty; name a directory, such as ../lib");
	return is_one_of(*entry->text, "~$") && !text_equal(entry->text, "~")
		       ? check_path(entry, err)
		       : 0;
}

/* In a map, the path is the item's name. */
static int check_home_path(struct key_entry *entry, struct error *err)
{
	const char *path = entry->name ?: entry->text;
	scoped_free char *plain = *path == '~' ? path_normalise(path + 1) : NULL;

	if (text_starts(path, "~/") && !path_has_component(path, "..") && !text_equal(plain, "/"))
		return 0;
	return error_set(err, "'%s' must name something in the home directory, like ~/.example",
			 path);
}

static int check_decoy(struct key_entry *entry, struct error *err)
{
	for (const char *at = entry->text; (at = strstr(at, "${")); at++) {
		const char *count = text_starts(at, "${alnum:") || text_starts(at, "${upper:") ||
						    text_starts(at, "${hex:")
					    ? strchr(at, ':') + 1
					    : "";
		size_t digits = strspn(count, "0123456789");

		if (!digits || strtoul(count, NULL, 10) > 256 || count[digits] != '}')
			return error_set(err,
					 "'%.12s' is not ${alnum:N}, ${upper:N} or ${hex:N}, with "
					 "N up to 256",
					 at);
	}
	return check_home_path(entry, err);
}

static int check_settings(struct key_entry *entry, struct error *err)
{
	json_error_t problem = { .text = "it has no braces" };
	scoped_json *json = json_loads(entry->text, 0, &problem);

	if (!json_is_object(json))
		return error_set(err, "the value is not a JSON object: %s", problem.text);
	return check_home_path(entry, err);
}

static int check_name(struct key_entry *entry, struct error *err)
{
	if (*entry->text && !strchr(entry->text, '/') && !text_equal(entry->text, "..") &&
	    !text_equal(entry->text, "."))
		return 0;
	return error_set(err, "'%s' must be a name with no directory", entry->text);
}

static int check_not_empty(struct key_entry *entry, struct error *err)
{
	return *entry->text ? 0 : error_set(err, "the value is empty; fill it in, or remove it");
}

static int check_keyword(struct key_entry *entry, struct error *err)
{
	if (text_is_variable(entry->text, "*"))
		return 0;
	return error_set(err, "'%s' is not a keyword of ssh_config, like HostName", entry->text);
}

static int check_relative(struct key_entry *entry, struct error *err)
{
	return path_is_plain(entry->text)
		       ? 0
		       : error_set(err, "'%s' must be a relative path, without . or ..",
				   entry->text);
}

/* apt would read other words as options, files, patterns or packages to remove. */
static int check_package(struct key_entry *entry, struct error *err)
{
	const char *name = entry->text;

	if (strlen(name) > 1 && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789+-.")] &&
	    !is_one_of(*name, "+-.") && !text_ends(name, "-") && !text_ends(name, ".deb"))
		return 0;
	return error_set(err,
			 "'%s' is not a package's name; write one name in each item, like "
			 "redis-server, with no version",
			 name);
}

static int check_script(struct key_entry *entry, struct error *err)
{
	if (entry->text[strspn(entry->text, " \t\n")])
		return 0;
	return error_set(err, "the command is empty; write one like 'npm ci', or remove the item");
}

static bool is_none(const char *text)
{
	return strcasecmp(text, "none") == 0 || strcasecmp(text, "unlimited") == 0;
}

static int check_size(struct key_entry *entry, struct error *err)
{
	entry->is_share = units_parse_decimal(entry->text, "%", &entry->number);
	if (entry->is_share && entry->key == KEY_MAX_COPY)
		return error_set(err, "'%s' is a percentage; write a size, like 8G", entry->text);
	if (entry->is_share)
		return entry->number <= 100000 ? 0
					       : error_set(err, "'%s' is over 100%%", entry->text);
	entry->number = 0;
	if (is_none(entry->text))
		return 0;
	if (units_parse_size(entry->text, &entry->number, err) < 0)
		return -1;
	return entry->number < SIZE_MIN
		       ? error_set(err, "'%s' is too small; the minimum is 1M", entry->text)
		       : 0;
}

static int check_count(struct key_entry *entry, struct error *err)
{
	uint64_t min = entry->key == KEY_PROCESSES ? PROCESSES_MIN : 1,
		 max = entry->key == KEY_PROCESSES ? PROCESSES_MAX : INT32_MAX;

	if (is_none(entry->text) ||
	    (text_number(entry->text, max, &entry->number) && entry->number >= min))
		return 0;
	return error_set(err, "'%s' is not a count from %ju to %ju; write a whole number, or none",
			 entry->text, (uintmax_t)min, (uintmax_t)max);
}

static int choose(struct key_entry *entry, const char *const *choices, struct error *err)
{
	int choice =
		node_choice(&(struct node){ NODE_SCALAR, "", .text = entry->text }, choices, err);
	scoped_free char *problem = choice < 0 ? xstrdup(strchr(err->message, ' ') + 1) : NULL;

	entry->number = (uint64_t)choice;
	return problem ? error_set(err, "%s", problem) : 0;
}

static int check_response(struct key_entry *entry, struct error *err)
{
	return choose(entry, (const char *const[]){ "log", "pause", "stop", NULL }, err);
}

#define DETECTOR_KIND(detector, kind) kind,

static int check_severity(struct key_entry *entry, struct error *err)
{
	static const char *const kinds[] = { DETECTORS(DETECTOR_KIND) NULL };

	if (choose(&(struct key_entry){ .text = entry->name }, kinds, err) < 0)
		return -1;
	return choose(entry, (const char *const[]){ "low", "medium", "high", "off", NULL }, err);
}

static int check_cpus(struct key_entry *entry, struct error *err)
{
	if (is_none(entry->text) ||
	    (units_parse_decimal(entry->text, "", &entry->number) && entry->number <= 4096000))
		return 0;
	return error_set(err, "'%s' is not a number of CPUs; use one like 2 or 1.5, or none",
			 entry->text);
}

static int check_time(struct key_entry *entry, struct error *err)
{
	return is_none(entry->text) ? 0 : units_parse_time(entry->text, &entry->number, err);
}

static int check_placeholders(struct key_entry *entry, struct error *err)
{
	scoped_free char *start = xstrndup(entry->text, strcspn(entry->text, "/"));
	struct in6_addr address;

	if (text_ends(entry->text, "/15") && address_parse(&address, start) &&
	    IN6_IS_ADDR_V4MAPPED(&address)) {
		entry->number = address_ipv4(&address);
		if (!(entry->number & 0x1ffff) && entry->number >> 24 &&
		    !address_is_loopback(&address) && entry->number >> 24 < 224)
			return 0;
	}
	return error_set(err, "'%s' is not a range for placeholders; use one like 198.18.0.0/15",
			 entry->text);
}

static int make_rule(struct key_entry *entry, enum action_type type, enum verdict verdict,
		     struct error *err)
{
	const char *why = verdict == VERDICT_DENY
				  ? "the assistant contacts it by itself, and works without it"
				  : NULL;

	entry->rule = xcalloc(1, sizeof(*entry->rule));
	return rule_init(entry->rule, type, verdict, entry->text, why, entry->origin, err);
}

/* A detector's pattern is matched like an `ask` rule, so options may come before any word. */
static int check_command(struct key_entry *entry, struct error *err)
{
	return make_rule(entry, ACTION_EXEC,
			 entry->key >= KEY_SEVERITY ? VERDICT_ASK : VERDICT_ALLOW, err);
}

static int check_file(struct key_entry *entry, struct error *err)
{
	if (make_rule(entry, ACTION_WRITE, VERDICT_ALLOW, err) < 0)
		return -1;
	return entry->rule->in_home || entry->rule->names_part
		       ? error_set(err,
				   "'%s' is not in the workspace; use mounts.hide for other paths",
				   entry->text)
		       : 0;
}

static int check_host(struct key_entry *entry, struct error *err)
{
	return make_rule(entry, ACTION_CONNECT,
			 entry->key == KEY_REFUSE ? VERDICT_DENY : VERDICT_ALLOW, err);
}

static int check_endpoint(struct key_entry *entry, struct error *err)
{
	return endpoint_parse(&(struct endpoint){ 0 }, entry->text, true, err);
}

/* The number is the port in the name, or 0 for any port. */
static int check_route(struct key_entry *entry, struct error *err)
{
	struct endpoint from, to;

	if (endpoint_parse(&from, entry->name, true, err) < 0 ||
	    endpoint_parse(&to, entry->text, false, err) < 0)
		return -1;
	free(entry->name);
	free(entry->text);
	entry->name = endpoint_text(&from);
	entry->text = endpoint_text(&to);
	entry->number = (uint64_t)from.port;
	return 0;
}

static int check_port_mapping(struct key_entry *entry, struct error *err)
{
	struct port_mapping mapping;

	return port_mapping_parse(&mapping, entry->text, err);
}

static int check_port(struct key_entry *entry, struct error *err)
{
	if (!text_number(entry->text, UINT16_MAX, &entry->number) || !entry->number)
		return error_set(err,
				 "'%s' is not a port from 1 to 65535; write only the number, which "
				 "is used on loopback both inside and outside the jail",
				 entry->text);
	free(entry->text);
	entry->text = xasprintf("%d", (int)entry->number);
	return 0;
}

static int check_pattern(struct key_entry *entry, struct error *err)
{
	PCRE2_UCHAR problem[256];
	PCRE2_SIZE offset;
	int code;

	entry->pattern = pcre2_compile((PCRE2_SPTR)entry->text, PCRE2_ZERO_TERMINATED,
				       PCRE2_DOTALL | PCRE2_ANCHORED | PCRE2_NEVER_UTF, &code,
				       &offset, NULL);
	if (!entry->pattern) {
		pcre2_get_error_message(code, problem, sizeof(problem));
		return error_set(err, "%s, at character %zu of the pattern", problem, offset + 1);
	}
	return 0;
}

static int check_wrapper(struct key_entry *entry, struct error *err)
{
	if (check_pattern(entry, err) < 0)
		return -1;
	if (!strstr(entry->text, "(?<quoted>") && !strstr(entry->text, "(?<plain>"))
		return error_set(err, "the wrapper captures no command; add a group (?<plain>...) "
				      "or (?<quoted>...)");
	return 0;
}

static int check_moved(struct key_entry *entry, struct error *err)
{
	return check_home_path(entry, err) < 0 ? -1 : check_path(entry, err);
}

static int check_format(struct key_entry *entry, struct error *err)
{
	static const char *const names[] = {
		[FORMAT_JSON] = "json",	    [FORMAT_JSONC] = "jsonc",	    [FORMAT_TOML] = "toml",
		[FORMAT_DOTENV] = "dotenv", [FORMAT_MARKDOWN] = "markdown", NULL
	};

	return choose(entry, names, err);
}

static int check_settings_format(struct key_entry *entry, struct error *err)
{
	static const char *const names[] = { [SETTINGS_JSON] = "json",
					     [SETTINGS_TOML] = "toml",
					     [SETTINGS_YAML] = "yaml",
					     [SETTINGS_XML] = "xml",
					     [SETTINGS_INI] = "ini",
					     [SETTINGS_NPMRC] = "npmrc",
					     [SETTINGS_YARNRC] = "yarnrc",
					     [SETTINGS_ENV] = "env",
					     [SETTINGS_PROPERTIES] = "properties",
					     [SETTINGS_NETRC] = "netrc",
					     NULL };

	return choose(entry, names, err);
}

static int check_download(struct key_entry *entry, struct error *err)
{
	const char *method = entry->text + (*entry->text == '!');
	size_t length = strspn(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");

	if (length && text_starts(method + length, " /"))
		return 0;
	return error_set(err, "'%s' is not a method and a path; write it like \"POST /search\"",
			 entry->text);
}

/* The error does not quote the URL, which may have a password. */
static int check_registry_url(struct key_entry *entry, struct error *err)
{
	const char *start =
		text_starts(entry->text, "https://") || text_starts(entry->text, "http://")
			? strchr(entry->text, '/') + 2
			: "";
	scoped_free char *host = xstrndup(start, strcspn(start, "/"));

	if (!strpbrk(start, "?# ") &&
	    endpoint_parse(&(struct endpoint){ 0 }, host, false, err) == 0)
		return 0;
	return error_set(err, "a registry's URL has a scheme, a host and no login; write it like "
			      "https://packages.example.org/team/");
}

static int check_hint(struct key_entry *entry, struct error *err)
{
	entry->rule = xcalloc(1, sizeof(*entry->rule));
	return rule_init(entry->rule, ACTION_EXEC, VERDICT_ALLOW, entry->name, entry->text,
			 entry->origin, err);
}

static int check_setting(struct key_entry *entry, struct error *err)
{
	if (*entry->text == '.' && entry->text[1])
		return 0;
	return error_set(err, "'%s' is not a dotted key; write it like .hooks.command",
			 entry->text);
}

/* A glob for the file may come before the key. */
static int check_servers(struct key_entry *entry, struct error *err)
{
	char *space = strrchr(entry->text, ' ');

	return check_setting(&(struct key_entry){ .text = space ? space + 1 : entry->text }, err);
}

static int check_server_field(struct key_entry *entry, struct error *err)
{
	static const char *const roles[] = { "command",	 "arguments",  "url",	    "env",
					     "headers",	 "variables",  "directory", "enabled",
					     "disabled", "extensions", NULL };
	struct key_entry role = { .text = entry->name };
	int result = choose(&role, roles, err);

	entry->number = role.number;
	return result;
}

static int check_server_host(struct key_entry *entry, struct error *err)
{
	if (check_variable(entry, err) < 0)
		return -1;
	return endpoint_parse(&(struct endpoint){ 0 }, entry->text, false, err);
}

static int check_reference(struct key_entry *entry, struct error *err)
{
	return choose(entry, (const char *const[]){ "${", "$", "{env:", NULL }, err);
}

static int check_declined(struct key_entry *entry, struct error *err)
{
	const char *space = strrchr(entry->text, ' ');

	if (!text_starts(entry->text, "~/") || !space || space[1] != '.')
		return error_set(err,
				 "'%s' must be a file and a key, like ~/.example.json .declined",
				 entry->text);
	return check_variable(entry, err);
}

#define KEY_ROW(key, section, name, shape, check) [key] = (check),

static int (*const checks[KEY_COUNT])(struct key_entry *,
				      struct error *) = { PROFILE_KEYS(KEY_ROW) };

int key_check(struct key_entry *entry, struct error *err)
{
	return checks[entry->key] ? checks[entry->key](entry, err) : 0;
}
