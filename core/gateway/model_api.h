/* The Anthropic, OpenAI and Gemini APIs, as turns of one conversation. All input is hostile. */
#ifndef CORE_GATEWAY_MODEL_API_H
#define CORE_GATEWAY_MODEL_API_H

#include "core/util/json.h"

#define MODEL_API_CALLS_MAX 64

struct tool_call {
	char *name;
	struct buffer arguments; /* JSON, or the text of a free-form tool. */
};

/* A model's answer, gathered from a whole response or from the events of a stream. */
struct model_reply {
	struct buffer text;
	struct tool_call calls[MODEL_API_CALLS_MAX];
	size_t call_count;
	uint64_t input_tokens, output_tokens;
	bool is_complete; /* The stream has sent its last event. */
};

bool model_api_matches_path(const char *target);

typedef void model_api_turn_fn(void *context, bool is_result, const char *text);
/*
 * Visits the prompts and tool results that follow the model's last turn. Returns how many turns
 * precede them.
 */
size_t model_api_read_request(const json_t *request, model_api_turn_fn *, void *context);
void model_api_read_event(struct model_reply *,
			  const json_t *event); /* It also takes a whole response. */
/* Returns the shell command that the call asks for, or NULL. The caller frees it. */
char *model_api_command(const struct tool_call *);
void model_reply_clear(struct model_reply *);

#endif
