#include "core/policy/assistant.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/event/command_line.h"
#include "core/util/path.h"

/* The jail controls the script, and could craft one that makes a pattern backtrack. */
#define MATCH_STEPS_MAX 1000000

static bool has_sequence(const struct strlist *words, char *const *wanted, size_t length)
{
	for (size_t start = 1; start + length <= words->count; start++) {
		size_t same = 0;

		while (same < length && text_equal(words->items[start + same], wanted[same]))
			same++;
		if (same == length)
			return true;
	}
	return false;
}

/* An option is skipped if it is already there, because some programs reject a repeated option. */
static void add_arguments(const struct policy *policy, enum key key, const struct strlist *given,
			  struct strlist *out)
{
	scoped_strlist words = { 0 };

	policy_texts(policy, key, &words);
	for (size_t start = 0, end = 1; start < words.count; start = end++) {
		while (end < words.count && *words.items[end] != '-')
			end++;
		if (!has_sequence(given, words.items + start, end - start) &&
		    !has_sequence(out, words.items + start, end - start))
			strlist_extend(out, &(struct strlist){ words.items + start, end - start });
	}
}

bool assistant_is_program(const struct policy *policy, const char *path)
{
	policy_foreach(entry, policy, KEY_PROGRAMS)
		if (text_equal(entry->text, path_base(path)))
			return true;
	return false;
}

void assistant_command(const struct policy *policy, const struct strlist *given, bool solo,
		       struct strlist *out)
{
	strlist_add(out, given->items[0]);
	if (assistant_is_program(policy, given->items[0])) {
		add_arguments(policy, KEY_ARGUMENTS, given, out);
		if (solo)
			add_arguments(policy, KEY_SOLO_ARGUMENTS, given, out);
	}
	strlist_extend(out, &(struct strlist){ given->items + 1, given->count - 1 });
}

bool assistant_has_solo(const struct policy *policy)
{
	return policy_last(policy, KEY_SOLO_ARGUMENTS) || policy_last(policy, KEY_SOLO_ENV) ||
	       policy_last(policy, KEY_SOLO_SETTINGS);
}

bool assistant_is_solo(const struct policy *policy, enum solo_choice choice)
{
	return assistant_has_solo(policy) &&
	       (choice == SOLO_BY_PROFILE ? policy_number(policy, KEY_SOLO, false)
					  : choice != SOLO_OFF);
}

static char *read_shell_word(const char *at)
{
	scoped_buffer word = { 0 };
	char quote = 0;

	for (; *at && (quote || *at != ' '); at++) {
		if (*at == quote)
			quote = 0;
		else if (!quote && (*at == '\'' || *at == '"'))
			quote = *at;
		else if (*at == '\\' && at[1] &&
			 (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
			buffer_add_byte(&word, *++at);
		else
			buffer_add_byte(&word, *at);
	}
	return buffer_take(&word);
}

static char *unwrap(const pcre2_code *wrapper, const char *script)
{
	pcre2_match_data *match = pcre2_match_data_create_from_pattern(wrapper, NULL);
	pcre2_match_context *limits = pcre2_match_context_create(NULL);
	PCRE2_UCHAR *part = NULL;
	char *command = NULL;
	PCRE2_SIZE length;
	int groups;

	if (!match || !limits)
		abort();
	pcre2_set_match_limit(limits, MATCH_STEPS_MAX);
	groups = pcre2_match(wrapper, (PCRE2_SPTR)script, PCRE2_ZERO_TERMINATED, 0, 0, match,
			     limits);
	if (groups > 0 &&
	    pcre2_substring_get_byname(match, (PCRE2_SPTR) "quoted", &part, &length) == 0)
		command = read_shell_word((const char *)part);
	else if (groups > 0 &&
		 pcre2_substring_get_byname(match, (PCRE2_SPTR) "plain", &part, &length) == 0)
		command = xstrdup((const char *)part);
	else if (groups != PCRE2_ERROR_NOMATCH)
		command = xstrdup(script);
	pcre2_substring_free(part);
	pcre2_match_context_free(limits);
	pcre2_match_data_free(match);
	return command;
}

void assistant_classify(const struct policy *policy, struct action *action)
{
	const char *script = command_line_script(action);

	if (!action->by_assistant)
		return;
	policy_foreach(entry, policy, KEY_WRAPPERS)
		if (script && !action->exec.label)
			action->exec.label = unwrap(entry->pattern, script);
	action->housekeeping = !action->exec.label && action->exec.role != ROLE_ASSISTANT &&
			       policy_match(policy, KEY_HOUSEKEEPING, action);
}

bool assistant_owns_host(const struct policy *policy, const struct action *action)
{
	array_foreach(struct profile, layer, policy->layers, policy->count) {
		const struct section *section = &layer->sections[ACTION_CONNECT];

		for (size_t i = 0; i < section->count; i++)
			if (section->rules[i].verdict == VERDICT_ALLOW &&
			    rule_matches_host(&section->rules[i], action->net.host,
					      action->net.port) &&
			    !layer->untrusted && profile_sets(layer, KEY_PROGRAMS))
				return true;
	}
	return false;
}
