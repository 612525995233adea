#include "core/gateway/config.h"

#include <ctype.h>

#include "core/util/encoding.h"
#include "core/util/hash.h"

#define PREFIX_WORD_MAX 7
#define PREFIX_WORDS_MAX 3
#define COINCIDENCE_LENGTH 8
#define KNOWN_TOKENS_MAX 4096
#define KNOWN_TOKEN_LENGTH_MIN 16

void config_set_credential(struct gateway_config *config, size_t index, const char *value)
{
	struct credential *credential = &config->credentials[index];

	free(credential->previous);
	credential->previous = credential->value;
	credential->value = xstrdup(value);
	known_values_add(&config->values, credential->source->name, value, false);
}

/* "sk-ant-api03-" or "ghp_": what says whose key it is, and is the same in all of them. */
static size_t prefix_length(const char *value)
{
	static const char *const known[] = { "AKIA", "ASIA", "AIza", "eyJ" };
	size_t length = 0;

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (text_starts(value, known[i]))
			return strlen(known[i]);
	for (int words = 0; words < PREFIX_WORDS_MAX; words++) {
		size_t letters = strspn(value + length, "abcdefghijklmnopqrstuvwxyz");
		size_t word = letters + strspn(value + length + letters, "0123456789");

		if (letters < 2 || word > PREFIX_WORD_MAX ||
		    (value[length + word] != '-' && value[length + word] != '_') ||
		    length + word >= strlen(value) / 3)
			break;
		length += word + 1;
	}
	return length;
}

static const char *const alphabets[] = {
	"0123456789abcdef",
	"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ",
	"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
};

static const char *alphabet_of(const char *rest)
{
	return alphabets[!rest[strspn(rest, "0123456789abcdef-")] ? 0
			 : !rest[strspn(rest, alphabets[1])]	  ? 1
								  : 2];
}

static bool is_separator(char character, const char *alphabet)
{
	return character == '.' || (character == '-' && alphabet == alphabets[0]);
}

char *credential_placeholder(const char *value)
{
	char *placeholder = xstrdup(value), *rest = placeholder + prefix_length(value);
	const char *alphabet = alphabet_of(rest);

	for (; *rest; rest++) {
		char digits[9];

		hash_random(digits, 8);
		if (!is_separator(*rest, alphabet))
			*rest = alphabet[strtoul(digits, NULL, 16) % strlen(alphabet)];
	}
	return placeholder;
}

/* Two real keys of one provider often share a marker, which random characters do not. */
bool credential_could_be_placeholder(const char *text, const char *value)
{
	size_t at = prefix_length(value), same = 0;
	const char *alphabet = alphabet_of(value + at);

	if (strlen(text) != strlen(value) || strncmp(text, value, at) != 0)
		return false;
	for (; value[at] && same < COINCIDENCE_LENGTH; at++) {
		if (is_separator(value[at], alphabet) ? text[at] != value[at]
						      : !strchr(alphabet, text[at]))
			return false;
		same = text[at] == value[at] ? same + 1 : 0;
	}
	return same < COINCIDENCE_LENGTH;
}

void config_list_values(const struct gateway_config *config, size_t first, struct buffer *list)
{
	scoped_json *all = json_array();

	for (size_t i = first; i < config->values.count; i++) {
		json_t *json = json_pack("{sb}", "tracked", config->values.items[i].is_tracked);

		field_set_text(json, "name", config->values.items[i].name);
		field_set_text(json, "value", config->values.items[i].value);
		json_array_append_new(all, json);
	}
	json_add_line(list, all);
}

void config_add_values(struct gateway_config *config, const char *list)
{
	scoped_json *all = json_loads(list, 0, NULL);

	for (size_t i = 0; i < json_array_size(all); i++) {
		const json_t *json = json_array_get(all, i);
		scoped_free char *value = field_bytes_or_empty(json, "value");

		known_values_add(&config->values, field_text(json, "name"), value, false);
		config->values.items[config->values.count - 1].is_tracked =
			field_flag(json, "tracked");
	}
}

json_t *login_token_to_json(const struct login_token *token)
{
	json_t *json =
		json_pack("{ss ss si sb}", "placeholder", token->placeholder, "value", token->value,
			  "credential", token->credential, "kept", token->is_kept);

	field_set_text(json, "login", token->login);
	field_set_list(json, "hosts", &token->hosts);
	return json;
}

/* The jail chooses what its login files hold, and must not get a command of its choice masked. */
static void learn_token(struct gateway_config *config, const char *name, const char *text,
			bool is_placeholder)
{
	struct known_values *values = &config->values;

	if (config->known_tokens.count >= KNOWN_TOKENS_MAX ||
	    strlen(text) < (is_placeholder ? VALUE_LENGTH_MIN : KNOWN_TOKEN_LENGTH_MIN) ||
	    table_put(&config->known_tokens, text, config))
		return;
	known_values_add(values, name, text, is_placeholder);
	values->items[values->count - 1].is_tracked = true;
}

void config_set_tokens(struct gateway_config *config, const char *list)
{
	scoped_json *all = json_loads(list, 0, NULL);

	while (config->token_count) {
		struct login_token *token = &config->tokens[--config->token_count];

		free(token->login);
		free(token->placeholder);
		free(token->value);
		strlist_free(&token->hosts);
	}
	for (size_t i = 0; i < json_array_size(all); i++) {
		const json_t *json = json_array_get(all, i);
		struct login_token *token = array_push(config->tokens, config->token_count);
		scoped_free char *name = xasprintf(LOGIN_VALUE_NAME, field_text(json, "login"));

		*token = (struct login_token){ xstrdup(field_text(json, "login")),
					       xstrdup(field_text(json, "placeholder")),
					       xstrdup(field_text(json, "value")),
					       .credential = (int)field_number(json, "credential"),
					       .is_kept = field_flag(json, "kept") };
		field_list(json, "hosts", &token->hosts);
		learn_token(config,
			    token->credential < 0
				    ? name
				    : config->credentials[token->credential].source->name,
			    token->placeholder, true);
		learn_token(config, name, token->value, false);
	}
}

bool config_has_token_for(const struct gateway_config *config, const char *host, int port,
			  const char *name)
{
	for (size_t i = 0; i < config->token_count; i++) {
		scoped_free char *its =
			name ? xasprintf(LOGIN_VALUE_NAME, config->tokens[i].login) : NULL;

		if ((!name || text_equal(its, name)) &&
		    hosts_match(&config->tokens[i].hosts, host, port))
			return true;
	}
	return false;
}
