#include "core/policy/key_table.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/policy/detector_table.h"
#include "core/util/config_format.h"
#include "core/util/path.h"
#include "core/util/units.h"

#define PROCESSES_MIN 8
#define PROCESSES_MAX 4194304
#define SIZE_MIN (1 << 20)

int key_check_switch(struct key_entry *entry, struct error *err)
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

static int check_place(struct key_entry *entry, struct error *err)
{
	const char *path = entry->text;
	scoped_free char *first = xstrndup(path, strcspn(path, "/"));

	if (*path == '/' || text_starts(path, "~/") ||
	    (*path == '$' && text_is_variable(first + 1, "")))
		return 0;
	return error_set(err, "'%s' must start with / or ~/, or with a variable like $GOROOT",
			 path);
}

static int check_in_home(const char *path, struct error *err)
{
	scoped_free char *plain = *path == '~' ? path_normalise(path + 1) : NULL;

	if (text_starts(path, "~/") && !path_has_component(path, "..") && !text_equal(plain, "/"))
		return 0;
	return error_set(err, "'%s' must name something in the home directory, like ~/.example",
			 path);
}

static int check_home_place(struct key_entry *entry, struct error *err)
{
	return check_in_home(entry->name ? entry->name : entry->text, err);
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
	return check_home_place(entry, err);
}

static int check_settings(struct key_entry *entry, struct error *err)
{
	json_error_t problem = { .text = "it has no braces" };
	scoped_json *json = json_loads(entry->text, 0, &problem);

	if (!json_is_object(json))
		return error_set(err, "the value is no JSON object: %s", problem.text);
	return check_in_home(entry->name, err);
}

static int check_name(struct key_entry *entry, struct error *err)
{
	if (*entry->text && !strchr(entry->text, '/') && !text_equal(entry->text, "..") &&
	    !text_equal(entry->text, "."))
		return 0;
	return error_set(err, "'%s' must be a name alone, with no directory", entry->text);
}

static bool is_none(const struct key_entry *entry)
{
	return strcasecmp(entry->text, "none") == 0 || strcasecmp(entry->text, "unlimited") == 0;
}

static int check_size(struct key_entry *entry, struct error *err)
{
	entry->is_share = units_parse_decimal(entry->text, "%", &entry->number);
	if (entry->is_share)
		return entry->number <= 100000 ? 0
					       : error_set(err, "'%s' is over 100%%", entry->text);
	entry->number = 0;
	if (is_none(entry))
		return 0;
	if (units_parse_size(entry->text, &entry->number, err) < 0)
		return -1;
	return entry->number < SIZE_MIN
		       ? error_set(err, "'%s' is too small; 1M is the least", entry->text)
		       : 0;
}

static int check_absolute_size(struct key_entry *entry, struct error *err)
{
	if (check_size(entry, err) < 0)
		return -1;
	return entry->is_share
		       ? error_set(err, "'%s' is a share; write a size, like 8G", entry->text)
		       : 0;
}

static int check_processes(struct key_entry *entry, struct error *err)
{
	if (is_none(entry) || (text_number(entry->text, PROCESSES_MAX, &entry->number) &&
			       entry->number >= PROCESSES_MIN))
		return 0;
	return error_set(err, "'%s' is no count from %d to %d; write digits alone, or none",
			 entry->text, PROCESSES_MIN, PROCESSES_MAX);
}

static int check_count(struct key_entry *entry, struct error *err)
{
	if (is_none(entry) ||
	    (text_number(entry->text, INT32_MAX, &entry->number) && entry->number))
		return 0;
	return error_set(err, "'%s' is no count above 0; write digits alone, or none", entry->text);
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
	if (is_none(entry) ||
	    (units_parse_decimal(entry->text, "", &entry->number) && entry->number <= 4096000))
		return 0;
	return error_set(err, "'%s' is no number of CPUs; use one like 2 or 1.5, or none",
			 entry->text);
}

static int check_time(struct key_entry *entry, struct error *err)
{
	return is_none(entry) ? 0 : units_parse_time(entry->text, &entry->number, err);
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
	return error_set(err, "'%s' is no range for placeholders; use one like 198.18.0.0/15",
			 entry->text);
}

static int make_rule(struct key_entry *entry, enum action_type type, enum verdict verdict,
		     struct error *err)
{
	struct rule rule;

	if (rule_init(&rule, type, verdict, entry->text,
		      verdict == VERDICT_DENY
			      ? "the assistant asks for it by itself, and works without it"
			      : NULL,
		      entry->origin, err) < 0)
		return -1;
	entry->rule = xcalloc(1, sizeof(rule));
	*entry->rule = rule;
	return 0;
}

static int check_command(struct key_entry *entry, struct error *err)
{
	return make_rule(entry, ACTION_EXEC, VERDICT_ALLOW, err);
}

/* Options may come before any word, as in a rule that restricts. */
static int check_suspect(struct key_entry *entry, struct error *err)
{
	return make_rule(entry, ACTION_EXEC, VERDICT_ASK, err);
}

static int check_file(struct key_entry *entry, struct error *err)
{
	if (make_rule(entry, ACTION_WRITE, VERDICT_ALLOW, err) < 0)
		return -1;
	return entry->rule->in_home
		       ? error_set(err, "'%s' is not in the workspace; mounts.hide is for the rest",
				   entry->text)
		       : 0;
}

static int check_host(struct key_entry *entry, struct error *err)
{
	return make_rule(entry, ACTION_CONNECT,
			 entry->key == KEY_REFUSE ? VERDICT_DENY : VERDICT_ALLOW, err);
}

static int check_wrapper(struct key_entry *entry, struct error *err)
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
	if (!strstr(entry->text, "(?<quoted>") && !strstr(entry->text, "(?<plain>"))
		return error_set(
			err, "a wrapper marks its command with (?<plain>...) or (?<quoted>...)");
	return 0;
}

static int check_moved(struct key_entry *entry, struct error *err)
{
	return check_in_home(entry->name, err) < 0 ? -1 : check_place(entry, err);
}

static int check_format(struct key_entry *entry, struct error *err)
{
	return choose(entry, config_format_names, err);
}

static int check_setting(struct key_entry *entry, struct error *err)
{
	if (*entry->text == '.' && entry->text[1])
		return 0;
	return error_set(err, "'%s' is no key of a setting; write it like .hooks.command",
			 entry->text);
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

static const char *const provider_fields[] = { "name",	  "each",   "when",	     "unless",
					       "url",	  "keys",   "key_variables", "key_commands",
					       "headers", "logins", "needs",	     "advice",
					       "id",	  "model",  "models",	     "detects",
					       "exempt",  NULL };
static const char *const adjust_fields[] = { "key", "value", "arguments", NULL };

const char *const *const key_fields[KEY_COUNT] = {
	[KEY_PROVIDERS] = provider_fields,
	[KEY_ADJUST] = adjust_fields,
};

const struct key_kind key_table[KEY_COUNT] = {
	[KEY_FILES_HIDE] = { "files", "hide", SHAPE_LIST, check_file },
	[KEY_FILES_GATE] = { "files", "gate", SHAPE_SCALAR, key_check_switch },
	[KEY_HARD_LINKS] = { "snapshot", "hard_links", SHAPE_SCALAR, key_check_switch },
	[KEY_MAX_FILES] = { "snapshot", "max_files", SHAPE_SCALAR, check_count },
	[KEY_MAX_COPY] = { "snapshot", "max_copy", SHAPE_SCALAR, check_absolute_size },
	[KEY_REGISTRIES] = { "network", "registries", SHAPE_MAP_OF_LISTS, check_host },
	[KEY_PLACEHOLDERS] = { "network", "placeholders", SHAPE_SCALAR, check_placeholders },
	[KEY_ENV_PASS] = { "env", "pass", SHAPE_LIST, check_variable },
	[KEY_ENV_SET] = { "env", "set", SHAPE_MAP, check_variable },
	[KEY_READ] = { "mounts", "read", SHAPE_LIST, check_place },
	[KEY_SCRATCH] = { "mounts", "scratch", SHAPE_LIST, check_place },
	[KEY_KEEP] = { "mounts", "keep", SHAPE_LIST, check_home_place },
	[KEY_COPY] = { "mounts", "copy", SHAPE_LIST, check_home_place },
	[KEY_SCRUB] = { "mounts", "scrub", SHAPE_LIST, check_home_place },
	[KEY_LINES] = { "mounts", "lines", SHAPE_MAP, check_home_place },
	[KEY_HIDE] = { "mounts", "hide", SHAPE_LIST, check_place },
	[KEY_PATH] = { "mounts", "path", SHAPE_SCALAR, key_check_switch },
	[KEY_BESIDE] = { "mounts", "beside", SHAPE_LIST, check_name },
	[KEY_GIT_CARRY] = { "git", "carry", SHAPE_LIST, NULL },
	[KEY_USER_NAMESPACES] = { "jail", "user_namespaces", SHAPE_SCALAR, key_check_switch },
	[KEY_MEMORY] = { "limits", "memory", SHAPE_SCALAR, check_size },
	[KEY_PROCESSES] = { "limits", "processes", SHAPE_SCALAR, check_processes },
	[KEY_CPUS] = { "limits", "cpus", SHAPE_SCALAR, check_cpus },
	[KEY_DISK] = { "limits", "disk", SHAPE_SCALAR, check_size },
	[KEY_TIME] = { "limits", "time", SHAPE_SCALAR, check_time },
	[KEY_PROGRAMS] = { "assistant", "programs", SHAPE_LIST, check_name },
	[KEY_ARGUMENTS] = { "assistant", "arguments", SHAPE_LIST, NULL },
	[KEY_ASSISTANT_SETTINGS] = { "assistant", "settings", SHAPE_MAP, check_settings },
	[KEY_SOLO_ARGUMENTS] = { "assistant", "solo_arguments", SHAPE_LIST, NULL },
	[KEY_SOLO_ENV] = { "assistant", "solo_env", SHAPE_MAP, check_variable },
	[KEY_SOLO_SETTINGS] = { "assistant", "solo_settings", SHAPE_MAP, check_settings },
	[KEY_WRAPPERS] = { "assistant", "wrappers", SHAPE_LIST, check_wrapper },
	[KEY_WRAPPING] = { "assistant", "wrapping", SHAPE_LIST, check_command },
	[KEY_HOUSEKEEPING] = { "assistant", "housekeeping", SHAPE_LIST, check_command },
	[KEY_OWN_FILES] = { "assistant", "own_files", SHAPE_LIST, check_file },
	[KEY_REFUSE] = { "assistant", "refuse", SHAPE_LIST, check_host },
	[KEY_MOVED] = { "assistant", "moved", SHAPE_MAP, check_moved },
	[KEY_CONFIG] = { "assistant", "config", SHAPE_MAP, check_format },
	[KEY_CONFIG_ENV] = { "assistant", "config_env", SHAPE_LIST, check_setting },
	[KEY_PROVIDERS] = { "assistant", "providers", SHAPE_LIST, NULL },
	[KEY_DECLINED] = { "assistant", "declined", SHAPE_MAP, check_declined },
	[KEY_SCRIPTS] = { "assistant", "scripts", SHAPE_LIST, check_setting },
	[KEY_ADJUST] = { "assistant", "adjust", SHAPE_LIST, check_setting },
	[KEY_ALERT_LOW] = { "alerts", "low", SHAPE_SCALAR, check_response },
	[KEY_ALERT_MEDIUM] = { "alerts", "medium", SHAPE_SCALAR, check_response },
	[KEY_ALERT_HIGH] = { "alerts", "high", SHAPE_SCALAR, check_response },
	[KEY_TIGHTEN] = { "alerts", "tighten", SHAPE_SCALAR, key_check_switch },
	[KEY_READS] = { "watch", "reads", SHAPE_SCALAR, key_check_switch },
	[KEY_CONVERSATION] = { "watch", "conversation_text", SHAPE_SCALAR, key_check_switch },
	[KEY_DECOYS] = { "watch", "decoys", SHAPE_SCALAR, key_check_switch },
	[KEY_DECOY_FILES] = { "watch", "decoy_files", SHAPE_MAP, check_decoy },
	[KEY_SEVERITY] = { "detectors", "severity", SHAPE_MAP, check_severity },
	[KEY_WINDOW] = { "detectors", "window", SHAPE_SCALAR, check_time },
	[KEY_SECRET_WINDOW] = { "detectors", "secret_window", SHAPE_SCALAR, check_time },
	[KEY_HOSTS] = { "detectors", "hosts", SHAPE_SCALAR, check_count },
	[KEY_PORTS] = { "detectors", "ports", SHAPE_SCALAR, check_count },
	[KEY_DNS_CHARACTERS] = { "detectors", "dns_characters", SHAPE_SCALAR, check_count },
	[KEY_DNS_NAMES] = { "detectors", "dns_names", SHAPE_SCALAR, check_count },
	[KEY_DELETIONS] = { "detectors", "deletions", SHAPE_SCALAR, check_count },
	[KEY_FAILURES] = { "detectors", "failures", SHAPE_SCALAR, check_count },
	[KEY_RUNAWAY_PROCESSES] = { "detectors", "processes", SHAPE_SCALAR, check_count },
	[KEY_RUNAWAY_MEMORY] = { "detectors", "memory", SHAPE_SCALAR, check_size },
	[KEY_RUNAWAY_BUSY] = { "detectors", "busy", SHAPE_SCALAR, check_time },
	[KEY_SECRET_FILES] = { "detectors", "secret_files", SHAPE_LIST, NULL },
	[KEY_READERS] = { "detectors", "readers", SHAPE_LIST, NULL },
	[KEY_DOWNLOADERS] = { "detectors", "downloaders", SHAPE_LIST, NULL },
	[KEY_INTERPRETERS] = { "detectors", "interpreters", SHAPE_LIST, NULL },
	[KEY_BUILDERS] = { "detectors", "builders", SHAPE_LIST, NULL },
	[KEY_STARTUP_FILES] = { "detectors", "startup_files", SHAPE_LIST, NULL },
	[KEY_ORDINARY_DIRECTORIES] = { "detectors", "ordinary_folders", SHAPE_LIST, NULL },
	[KEY_ORDINARY_CALLS] = { "detectors", "ordinary_calls", SHAPE_LIST, NULL },
	[KEY_RELAYS] = { "detectors", "relays", SHAPE_LIST, check_suspect },
	[KEY_STARTUP_COMMANDS] = { "detectors", "startup_commands", SHAPE_LIST, check_suspect },
	[KEY_ORDINARY] = { "detectors", "ordinary", SHAPE_LIST, check_suspect },
	[KEY_INSTALLERS] = { "detectors", "installers", SHAPE_MAP_OF_LISTS, check_suspect },
	[KEY_PACKAGES] = { "detectors", "packages", SHAPE_MAP_OF_LISTS, NULL },
};
